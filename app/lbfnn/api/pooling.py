"""Small predictions that arrive together are answered by one call of the model.

Most of a one-row prediction is overhead, which they then share. A row's answer does not depend on
the rows beside it, and nobody waits longer than one turn of the event loop.
"""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import orjson

from lbfnn.api.metrics import Meter
from lbfnn.model import Model

Json = dict[str, Any]


@dataclass(slots=True)
class _Batch:
    rows: list[Any] = field(default_factory=list)
    answer: Json | None = None


class Pool:
    def __init__(self, meter: Meter) -> None:
        self._meter = meter
        self._open: dict[tuple[Model, bytes], _Batch] = {}

    async def predict(self, model: Model, rows: list[Any], options: Json) -> Json | None:
        """These rows' part of a shared answer, or None if the caller must ask the model itself."""
        if "keep" in options or not _plain(model, rows):
            return None
        key = model, orjson.dumps(options)
        batch = self._open.get(key) or self._open.setdefault(key, _Batch())
        own = slice(len(batch.rows), len(batch.rows) + len(rows))
        batch.rows += rows
        await asyncio.sleep(0)  # the requests that came with this one join in meanwhile
        if self._open.get(key) is batch:
            del self._open[key]
            if len(batch.rows) > len(rows):
                batch.answer = self._answer(model, batch.rows, options)
        if batch.answer is None:
            return None
        return {name: v[own] if type(v) is list else v for name, v in batch.answer.items()}

    def _answer(self, model: Model, rows: list[Any], options: Json) -> Json | None:
        """None if there is an error or an ignored column, since those belong to one request."""
        with suppress(Exception):
            answer = model.predict(rows, **options)
            if not answer.ignored:
                fields = answer.to_dict()
                self._meter.count_rows(model.model, *answer.counts)
                return fields
        return None


def _plain(model: Model, rows: list[Any]) -> bool:
    """Whether the only text is labels. The reading of a date, say, may depend on other rows."""
    for row in rows:
        if type(row) is not dict:
            return False
        if str in map(type, row.values()):
            labelled = {c.name for c in model.description.columns if c.type == "category"}
            if any(type(cell) is str and name not in labelled for name, cell in row.items()):
                return False
    return True
