"""A table's columns, and how its file was read."""

from typing import Literal

from lbfnn.schemas.base import Input, Output

ColumnType = Literal["number", "category", "datetime", "time", "text"]


class ColumnSpec(Output):
    """What is needed to read a column's cells again, in an append or a query."""

    name: str
    type: ColumnType
    categories: list[str] | list[bool] | None = None


class Column(ColumnSpec):
    """A column with a summary of its cells."""

    missing: int
    min: float | str | None = None
    max: float | str | None = None
    mean: float | None = None


class Reading(Output):
    """Every decision that was made in reading a file."""

    format: str
    separator: str | None = None
    decimal: str | None = None
    header_line: int | None = None
    notes: list[str] = []


class ReadOptions(Input):
    """Overrides of the decisions in `Reading`."""

    separator: str | None = None
    decimal: Literal[".", ","] | None = None
    header_line: int | None = None
    sheet: str | None = None
    missing: list[str] | None = None
    day_first: bool | None = None
    type: list[str] = []


class TableSummary(Output):
    """A table without its rows."""

    rows: int
    columns: list[Column]
    reading: Reading
