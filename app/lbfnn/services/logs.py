"""The log of our own commands: a line for each event, on standard error.

A record's `extra` values become fields. Neither keys nor cells are ever passed to a logger.
"""

import logging
from datetime import UTC, datetime
from typing import Any

import orjson

from lbfnn.settings import Settings

_STANDARD = {*vars(logging.makeLogRecord({})), "message", "asctime", "color_message"}


def _extras(record: logging.LogRecord) -> dict[str, Any]:
    return {name: value for name, value in vars(record).items() if name not in _STANDARD}


class JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        fields = {
            "time": datetime.fromtimestamp(record.created, UTC),
            "level": record.levelname.lower(),
            "logger": record.name,
            "pid": record.process,
            "message": record.getMessage(),
            **_extras(record),
        }
        if record.exc_info:
            fields["exception"] = self.formatException(record.exc_info)
        return orjson.dumps(fields, default=str, option=orjson.OPT_UTC_Z).decode()


class TextLines(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        fields = "".join(f" {name}={value!r}" for name, value in _extras(record).items())
        return f"{self.formatTime(record, '%H:%M:%S')} {record.levelname} {record.message}{fields}"


def configure(settings: Settings) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonLines() if settings.log_format == "json" else TextLines())
    level = logging.getLevelNamesMapping()[settings.log_level.upper()]
    logging.basicConfig(level=max(level, logging.WARNING), handlers=[handler], force=True)
    logging.captureWarnings(True)
    logging.getLogger("lbfnn").setLevel(level)
    # DBOS adds a handler of its own unless it finds one. Its warnings repeat ours, many a second.
    queue = logging.getLogger("dbos")
    queue.addHandler(logging.NullHandler())
    queue.addFilter(lambda record: level == logging.DEBUG or record.levelno >= logging.ERROR)
