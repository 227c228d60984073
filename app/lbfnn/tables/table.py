"""A typed table with its summary."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import polars as pl

from lbfnn.schemas.tables import ColumnSpec, Reading, TableSummary
from lbfnn.tables.summary import summarise

_SAMPLE_CELLS = 200_000


@dataclass(frozen=True)
class Table:
    """Numbers are finite Float64, categories String or Boolean, dates naive; null is missing."""

    frame: pl.DataFrame
    summary: TableSummary

    @classmethod
    def of(cls, frame: pl.DataFrame, specs: Sequence[ColumnSpec], reading: Reading) -> "Table":
        """`frame`, which is in stored types, with a summary of its rows."""
        columns = [summarise(spec, frame.get_column(spec.name)) for spec in specs]
        return cls(frame, TableSummary(rows=frame.height, columns=columns, reading=reading))

    @classmethod
    def from_parquet(cls, parts: Sequence[bytes], summary: TableSummary) -> "Table":
        """An upload and its appends as one table."""
        frames = [pl.read_parquet(io.BytesIO(part)) for part in parts]
        return cls.of(pl.concat(frames, how="vertical_relaxed"), summary.columns, summary.reading)

    def to_parquet(self) -> bytes:
        """The rows, compressed unless a sample shows that it would gain little."""
        sample = self.frame.head(_SAMPLE_CELLS // max(self.frame.width, 1))
        if sample.height == self.frame.height:
            return _parquet(self.frame, "lz4")
        gains = len(_parquet(sample, "lz4")) < 0.8 * len(_parquet(sample, "uncompressed"))
        return _parquet(self.frame, "lz4" if gains else "uncompressed")

    def last(self, n: int) -> "Table":
        """The last `n` rows, with only the categories that they hold."""
        return self.of(self.frame.tail(n), self.summary.columns, self.summary.reading)


def _parquet(frame: pl.DataFrame, compression: Literal["lz4", "uncompressed"]) -> bytes:
    buffer = io.BytesIO()
    frame.write_parquet(buffer, compression=compression, statistics=False)
    return buffer.getvalue()
