"""One log line for each request."""

import asyncio
import logging
import os
import sys
from datetime import UTC, datetime
from typing import Any

import orjson

from lbfnn.settings import Settings

log = logging.getLogger("lbfnn.api")

# A write of at most this size reaches a pipe whole, so the lines of several processes never mix.
_ATOMIC_BYTES = 4096
_DELAY_SECONDS = 0.1
_OPTIONS = orjson.OPT_APPEND_NEWLINE | orjson.OPT_UTC_Z


class RequestLog:
    """JSON goes to standard error in batches: a `logging` record costs as much as a prediction."""

    def __init__(self, settings: Settings) -> None:
        self.enabled = settings.log_requests and settings.log_level in ("debug", "info")
        self._as_json = settings.log_format == "json"
        self._pid = os.getpid()
        self._pending = bytearray()
        self._timer: asyncio.TimerHandle | None = None

    def add(self, entry: dict[str, Any]) -> None:
        if not self._as_json:
            log.info("request", extra=entry)
            return
        head = {
            "time": datetime.now(UTC),
            "level": "info",
            "logger": log.name,
            "pid": self._pid,
            "message": "request",
        }
        line = orjson.dumps(head | entry, option=_OPTIONS)
        if len(self._pending) + len(line) > _ATOMIC_BYTES:
            self._write()
        self._pending += line
        if self._timer is None:
            self._timer = asyncio.get_running_loop().call_later(_DELAY_SECONDS, self.flush)

    def flush(self) -> None:
        self._timer = None
        self._write()

    def _write(self) -> None:
        text, self._pending = self._pending.decode(), bytearray()
        print(text, end="", file=sys.stderr, flush=True)
