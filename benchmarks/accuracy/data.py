"""The tables, and the rows and cells that are held out of them."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl

FOLDS = 5
LARGE_ROWS = 3_000
LARGE_FOLDS = 2
MAX_ROWS = 10_000
BLANK_SHARE = 0.3


@dataclass(frozen=True)
class Split:
    train: pl.DataFrame
    test: pl.DataFrame

    def truth(self, column: str) -> np.ndarray:
        """A column's held-out values. A missing number is NaN."""
        return self.test[column].to_numpy()


@dataclass(frozen=True)
class Case:
    """A table of Float64 numbers and String categories, with its target last."""

    name: str
    frame: pl.DataFrame

    @property
    def target(self) -> str:
        return self.frame.columns[-1]

    @property
    def numbers(self) -> list[str]:
        """The numeric columns that vary."""
        return [c.name for c in self.frame if c.dtype == pl.Float64 and c.min() != c.max()]

    @property
    def categories(self) -> list[str]:
        return [c.name for c in self.frame if c.dtype == pl.String and c.min() != c.max()]

    def std(self, column: str) -> float:
        return float(np.nanstd(self.frame[column].to_numpy()))

    def capped(self) -> "Case":
        """At most MAX_ROWS seeded rows, in their own order."""
        rows = np.random.default_rng(0).permutation(self.frame.height)[:MAX_ROWS]
        return replace(self, frame=self.frame[np.sort(rows)])

    def folds(self, limit: int | None = None) -> list[Split]:
        """The folds that are scored, or the first `limit` of them."""
        order = np.random.default_rng(1).permutation(self.frame.height)
        scored = FOLDS if self.frame.height <= LARGE_ROWS else LARGE_FOLDS
        return [self.split(order[fold::FOLDS]) for fold in range(scored)[:limit]]

    def standard_splits(self, folder: Path) -> list[Split]:
        """The splits in FOLDER/NAME.txt, where a line lists test rows, counted from 0."""
        path = folder / f"{self.name}.txt"
        lines = path.read_text().strip().splitlines() if path.exists() else []
        return [self.split(np.array(line.split(), dtype=int)) for line in lines]

    def split(self, test_rows: np.ndarray) -> Split:
        """Hold out some rows. A label that training lacks becomes unknown, for both sides."""
        held = np.isin(np.arange(self.frame.height), test_rows)
        train, test = self.frame.filter(~held), self.frame.filter(held)
        seen = [
            pl.when(pl.col(name).is_in(train[name].drop_nulls().implode())).then(pl.col(name))
            for name in self.categories
        ]
        return Split(train, test.with_columns(seen))

    def blanked(self) -> pl.DataFrame:
        """The table with each cell missing by a seeded chance of BLANK_SHARE."""
        return blank(self.frame, np.random.default_rng(2).random(self.frame.shape) < BLANK_SHARE)


def blank(frame: pl.DataFrame, mask: np.ndarray) -> pl.DataFrame:
    """The frame with nulls where `mask` (rows, columns) is true."""
    return pl.DataFrame([cells.set(pl.Series(mask[:, j]), None) for j, cells in enumerate(frame)])


def make_case(name: str, frame: pl.DataFrame) -> Case:
    """Type the columns, and drop the rows that have no target."""
    typed = frame.cast({c.name: pl.Float64 if c.dtype.is_numeric() else pl.String for c in frame})
    return Case(name, typed.fill_nan(None).drop_nulls(frame.columns[-1]))


def load_folder(folder: Path | str, drop: Collection[str] = ()) -> list[Case]:
    """A folder's CSV tables, smallest first, less the columns in `drop` (each TABLE:COLUMN)."""
    cases, unused = [], set(drop)
    for path in sorted(Path(folder).glob("*.csv")):
        frame = pl.read_csv(path, infer_schema_length=None)
        kept = [name for name in frame.columns if f"{path.stem}:{name}" not in drop]
        unused -= {f"{path.stem}:{name}" for name in frame.columns}
        cases.append(make_case(path.stem, frame[kept]))
    if not cases:
        raise ValueError(f"{folder} holds no CSV table")
    if unused:
        raise ValueError(f"no TABLE:COLUMN to drop is named {', '.join(sorted(unused))}")
    return sorted(cases, key=lambda case: case.frame.height)
