"""One column's cells read as a given type. Uploads, appends and queries all come through here."""

import math
from functools import cached_property

import polars as pl

from lbfnn.errors import InvalidInput
from lbfnn.tables.dates import Dates, Order, within_years
from lbfnn.tables.grid import Grid, Request, shown
from lbfnn.tables.numbers import (
    decimal_marks,
    finite,
    is_code,
    number_text,
    read_numbers,
    two_way_rows,
)
from lbfnn.tables.scale import DATETIME, as_iso
from lbfnn.tables.spelling import SPACES

_LINE_FORMATS = ("csv", "tsv", "text")


class Cells:
    """A column as it came: text, or values that its format had typed."""

    def __init__(self, grid: Grid, place: int, request: Request) -> None:
        self.grid, self.request, self.name = grid, request, grid.names[place]
        self.raw = grid.frame.to_series(place)
        if self.raw.dtype == pl.Float64 and math.isnan(self.raw.sum()):
            self.raw = self.raw.fill_nan(None)
        self.is_text = self.raw.dtype == pl.String
        self.words = [word.strip(SPACES) for word in request.options.missing or []]

    @cached_property
    def trimmed(self) -> pl.Series:
        """The cells as text without outer spaces. Empty ones are null."""
        raw = self.raw
        if raw.dtype.is_float():
            return number_text(raw)
        if not self.is_text:
            return as_iso(self.moments() if raw.dtype == pl.Datetime else raw).cast(pl.String)
        text = raw.str.strip_chars(SPACES)
        return _without(text, text == "")

    @cached_property
    def text(self) -> pl.Series:
        """The same, without the words that the caller calls "missing"."""
        text = self.trimmed
        return _without(text, text.is_in(self.words)) if self.words else text

    @cached_property
    def dates(self) -> Dates:
        return Dates(self.text)

    @cached_property
    def marks(self) -> set[str]:
        if not self.is_text:
            return set()
        return decimal_marks(self.text, trust_points=self.grid.facts["format"] in _LINE_FORMATS)

    def error(self, code: str, detail: str, row: int) -> InvalidInput:
        cell = shown(self.trimmed[row])
        return self.grid.error(code, f"has {cell} in {self.name!r}, {detail}", row, self.name)

    def moments(self) -> pl.Series:
        """Typed dates in the stored type. Those with a zone are in UTC."""
        per_tick = {"ms": 1000, "us": 1}.get(getattr(self.raw.dtype, "time_unit", ""))
        if per_tick is not None:
            ticks = self.raw.to_physical().clip(-(2**52) * 1000 // per_tick, 2**62 // per_tick)
            return within_years((ticks * per_tick).cast(DATETIME))
        if self.raw.dtype == pl.Date:
            days = self.raw.to_physical().cast(pl.Int64).clip(-(10**7), 10**7)
            return within_years((days * 86_400_000_000).cast(DATETIME))
        return (self.raw.to_physical() // 1000).cast(DATETIME)

    def numbers(self, file_marks: set[str]) -> pl.Series:
        """The cells as finite floats, or null. `file_marks` are the other columns' marks."""
        if self.raw.dtype.is_numeric():
            return finite(self.raw.cast(pl.Float64))
        return read_numbers(self.text, self._decimal(file_marks))

    def _decimal(self, file_marks: set[str]) -> str:
        if self.request.options.decimal:
            return self.request.options.decimal
        marks = self.marks or file_marks
        if len(marks) == 1:
            return next(iter(marks))
        stored, separator = self.request.stored, self.grid.facts.get("separator")
        if not marks and stored and stored.decimal and separator in (stored.separator, None):
            return stored.decimal
        # 1.234 is taken at face value, except where decimal commas are to be expected.
        doubts = ",." if self.marks or separator == ";" else ","
        for rows in (two_way_rows(self.text, mark) for mark in doubts):
            if len(rows):
                detail = (
                    "and nothing shows whether that mark sets off decimals or thousands. "
                    "Set decimal to '.' or ','."
                )
                raise self.error("ambiguous_decimal", detail, rows[0])
        return "."

    def order(self, file_orders: set[Order]) -> Order:
        """The order of day and month. `file_orders` are those that other columns are sure of."""
        orders, wanted = self.dates.orders(), self.request.options.day_first
        if orders == [Order()]:
            return Order(wanted)
        if wanted is not None:
            fitting = [order for order in orders if order.day_first == wanted]
        else:
            fitting = [order for order in orders if order in file_orders] or orders
        if len(fitting) == 1:
            return fitting[0]
        if fitting:
            detail = (
                "and nothing shows whether the day comes before the month. "
                "Set day_first to true or false."
            )
            raise self.error("ambiguous_dates", detail, self.dates.example())
        order = Order(True if wanted is None else wanted)
        unfit = self.dates.read(order).is_null() & self.text.is_not_null()
        unfit &= self.dates.read(Order(not order.day_first)).is_not_null()
        detail = (
            f"which is no date if the {'day' if order.day_first else 'month'} comes first. "
            "Write the column's dates one way, and set day_first to suit."
        )
        raise self.error("conflicting_dates", detail, next(iter(unfit.arg_true()), 0))

    def is_in_utc(self) -> bool:
        """Whether the dates name a zone. A column in which only some do is refused."""
        if not self.is_text:
            return getattr(self.raw.dtype, "time_zone", None) is not None
        if len(self.dates.zones()) > 1:
            raise InvalidInput(
                "conflicting_dates",
                f"Some times in {self.name!r} name a time zone and some do not, so they cannot be "
                "compared. Give a zone for all or for none.",
                column=self.name,
            )
        return True in self.dates.zones()

    def as_it_came(self) -> pl.Series:
        """The column untouched, but for the plain numbers of a text, which has no types."""
        if self.grid.facts["format"] in _LINE_FORMATS and self.is_text and not is_code(self.raw):
            for dtype in (pl.Int64, pl.Float64):
                numbers = self.raw.cast(dtype, strict=False)
                if numbers.count() == self.raw.count() > 0 and numbers.is_finite().all():
                    return numbers
        return self.raw

    def unread(self, values: pl.Series) -> pl.Series:
        """The cells that are filled, but null in `values`."""
        if values.null_count() == self.raw.null_count():
            return pl.Series(dtype=pl.String)
        return self.text.filter(values.is_null()).drop_nulls()


def _without(text: pl.Series, unwanted: pl.Series) -> pl.Series:
    return text.set(unwanted.fill_null(False), None) if unwanted.any() else text


def listed_markers(words: list[str]) -> list[float]:
    """The numbers among words that the caller calls "missing"."""
    values = read_numbers(pl.Series(words, dtype=pl.String).str.strip_chars(), ".")
    return sorted(set(values.drop_nulls()))
