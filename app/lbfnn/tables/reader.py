"""The one reader of uploads, appends and query files."""

from collections.abc import Collection, Sequence
from typing import Any

import polars as pl

from lbfnn.errors import unknown_column
from lbfnn.schemas.tables import ColumnSpec, Reading, ReadOptions, TableSummary
from lbfnn.tables.limits import ReadLimits
from lbfnn.tables.scale import DATETIME, stored_type
from lbfnn.tables.sources import Source, load
from lbfnn.tables.summary import merged
from lbfnn.tables.table import Table

_LIMITS = ReadLimits()


def read_table(
    source: Source, options: ReadOptions | None = None, limits: ReadLimits = _LIMITS
) -> Table:
    frame = load(source).with_columns(
        pl.selectors.numeric().cast(pl.Float64).fill_nan(None),
        (pl.selectors.date() | pl.selectors.datetime()).cast(DATETIME),
    )
    kinds: dict[Any, Any] = {pl.Float64(): "number", DATETIME: "datetime", pl.Time(): "time"}
    specs = [ColumnSpec(name=c.name, type=kinds.get(c.dtype, "category")) for c in frame]
    return Table.of(frame, specs, Reading(format="csv"))


def read_more(
    source: Source,
    summary: TableSummary,
    options: ReadOptions | None = None,
    limits: ReadLimits = _LIMITS,
) -> tuple[Table, TableSummary]:
    frame = read_query(source, summary.columns, summary.reading)
    frame = frame.select(column.name for column in summary.columns)
    new = Table.of(frame, summary.columns, summary.reading)
    pairs = zip(summary.columns, new.summary.columns, strict=True)
    columns = [merged(old, summary.rows, more, frame.height) for old, more in pairs]
    rows = summary.rows + frame.height
    return new, TableSummary(rows=rows, columns=columns, reading=summary.reading)


def read_query(
    source: Source,
    columns: Sequence[ColumnSpec],
    reading: Reading,
    *,
    options: ReadOptions | None = None,
    ignore: Collection[str] = (),
    limits: ReadLimits = _LIMITS,
) -> pl.DataFrame:
    frame, specs = load(source), {spec.name: spec for spec in columns}
    for name in frame.columns:
        if name not in specs and name not in ignore:
            raise unknown_column(name, specs)
    return frame.cast({n: stored_type(specs[n]) for n in frame.columns if n not in ignore})
