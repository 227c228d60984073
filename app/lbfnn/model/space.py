"""The way between a model's columns, in the data's units, and its network's matrix."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lbfnn.errors import InvalidInput, unknown_column
from lbfnn.numerics.network import Layout, Recall, require, require_array
from lbfnn.numerics.scaling import column_statistics, standardize, unscale
from lbfnn.schemas.tables import Column, Reading
from lbfnn.tables import Codec

_MARGIN = 0.05  # of a column's range: values this far outside it still count as within


@dataclass(frozen=True)
class Scaling:
    """Arrays with an entry for each modelled column. For a category they hold nothing of use."""

    offset: np.ndarray
    scale: np.ndarray
    """0 for a constant column, which the network never sees."""
    ranges: np.ndarray
    """(2, columns): values outside are extrapolation."""
    bounds: np.ndarray
    """(2, columns): answers are kept inside."""
    whole: np.ndarray
    """1 where samples are whole numbers."""

    @classmethod
    def of(cls, x: np.ndarray, columns: Sequence[Column], each: bool) -> "Scaling":
        """Centre the columns, and divide `each` by its own spread, or else all by the same."""
        low, high, mean, std = column_statistics(x)
        numeric = np.array([column.type != "category" for column in columns])
        varying = numeric & (low < high)
        common = std[varying].max(initial=0)
        margin = np.minimum(_MARGIN * (high - low), std)
        return cls(
            offset=np.where(varying, mean, np.where(numeric, low, 0)),
            scale=np.where(varying, std if each else common, np.where(numeric, 0, 1)),
            ranges=np.where(numeric, [low - margin, high + margin], [[-np.inf], [np.inf]]),
            bounds=np.tile([[-np.inf], [np.inf]], len(columns)),
            whole=np.zeros(len(columns), np.int64),
        )

    def check(self, columns: Sequence[Column]) -> None:
        require_array(self.offset, (len(columns),), "offsets")
        require_array(self.scale, (len(columns),), "scales")
        require_array(self.whole, (len(columns),), "whole-number marks", "i")
        require((self.scale >= 0).all(), "scales are negative")
        for pair in (self.ranges, self.bounds):
            require_array(np.nan_to_num(pair), (2, len(columns)), "ranges")
            require((pair[0] <= pair[1]).all(), "ranges are out of order")
        for column, offset, scale in zip(columns, self.offset, self.scale, strict=True):
            labelled = column.categories and offset == 0 and scale == 1
            require(column.type != "category" or labelled, "a category has no labels")
            require(column.type != "text", "a text column is modelled")


class Space:
    """`x` has the modelled columns in the data's order and units; `z` is the network's matrix."""

    def __init__(
        self, dataset: Sequence[Column], modelled: Sequence[str], reading: Reading, scaling: Scaling
    ) -> None:
        self.dataset, self.reading, self.scaling = list(dataset), reading, scaling
        self._by_name = {column.name: column for column in dataset}
        self.columns = [self._by_name[name] for name in modelled]
        self.places = {name: place for place, name in enumerate(modelled)}
        self.left_out = [column.name for column in dataset if column.name not in self.places]
        self.codec = Codec(dataset, modelled, reading)
        labelled = [c for c in self.columns if c.type == "category"]
        numeric = [c.name for c in self.columns if c.type != "category"]
        self.constants = {
            name: float(scaling.offset[self.places[name]])
            for name in numeric
            if scaling.scale[self.places[name]] == 0
        }
        numbers = [name for name in numeric if name not in self.constants]
        self.names = (*numbers, *(column.name for column in labelled))
        self.slots = {name: slot for slot, name in enumerate(self.names)}
        self.layout = Layout(len(numbers), tuple(len(c.categories or ()) for c in labelled))
        self.sources = np.array([self.places[name] for name in self.names], np.int64)
        self.offset = scaling.offset[self.sources[: len(numbers)]]
        self.scale = scaling.scale[self.sources[: len(numbers)]]

    def column(self, name: str) -> Column:
        """A modelled column, or an error that says why `name` is none."""
        if name not in self._by_name:
            raise unknown_column(name, self._by_name)
        if name not in self.places:
            detail = f"The model left out {name!r}. Train with it in `columns` to ask about it."
            raise InvalidInput("column_left_out", detail, column=name)
        return self._by_name[name]

    def slots_of(self, names: Sequence[str]) -> tuple[int, ...]:
        return tuple(self.slots[name] for name in names if name in self.slots)

    def scaled(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """`z`, and each row's count of known cells in it, or -1 if one is outside its range."""
        return standardize(x, self.sources, self._table)

    def unscaled(
        self, recall: Recall, z: np.ndarray, wanted: np.ndarray, limits: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, int]:
        """The wanted numbers in the data's units, as `scaling.unscale` describes."""
        mean, variance, _, distance = map(np.ascontiguousarray, recall)
        return unscale(mean, variance, distance, z, wanted, self._number_table, limits)

    def scaled_pair(self, pair: np.ndarray) -> np.ndarray:
        """Lower and upper limits: (2, columns) -> (2, numbers)."""
        return self.scaled(np.ascontiguousarray(pair))[0][:, : self.layout.numbers].copy()

    def in_units(self, name: str, values: np.ndarray) -> np.ndarray:
        """One column of `z` in the data's units."""
        offset, scale, lower, upper = self._units[name]
        return (values * scale + offset).clip(lower, upper)

    def spread(self, name: str) -> float:
        """The size of a unit of `z` in the data's units."""
        return self._units[name][1]

    @cached_property
    def _table(self) -> np.ndarray:
        return np.vstack([self.scaling.offset, self.scaling.scale, self.scaling.ranges])

    @cached_property
    def _number_table(self) -> np.ndarray:
        table = np.vstack([self._table, self.scaling.bounds])
        return np.ascontiguousarray(table[:, self.sources[: self.layout.numbers]])

    @cached_property
    def _units(self) -> dict[str, list[float]]:
        table = np.vstack([self.scaling.offset, self.scaling.scale, self.scaling.bounds])
        return dict(zip(self.places, table.T.tolist(), strict=True))
