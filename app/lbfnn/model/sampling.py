"""Whole rows drawn from a model, under conditions."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from lbfnn.errors import InvalidInput
from lbfnn.model.answers import Answer
from lbfnn.model.estimation import check_finite
from lbfnn.model.given import Given
from lbfnn.model.space import Space
from lbfnn.model.state import State
from lbfnn.numerics.joint import draw
from lbfnn.schemas.base import Row
from lbfnn.schemas.queries import Range, SampleRequest


class Samples(Answer):
    extrapolating: bool
    """True if the given values are unlike the training rows."""

    def __init__(self, model: str, given: Given, x: np.ndarray, extrapolating: bool) -> None:
        super().__init__(model, given)
        self._x, self.extrapolating = x, extrapolating

    @cached_property
    def rows(self) -> list[Row]:
        places = self._space.places
        columns = [self._space.codec.cells(name, self._x[:, places[name]]) for name in places]
        return [dict(zip(places, row, strict=True)) for row in zip(*columns, strict=True)]

    def _fields(self) -> dict[str, Any]:
        return {"rows": self.rows, "extrapolating": self.extrapolating}

    def _series(self) -> Iterator[pl.Series]:
        for name, place in self._space.places.items():
            yield self._space.codec.series(name, self._x[:, place])


def sample(state: State, model: str, request: SampleRequest) -> Samples:
    network, space = state.joint("`sample`")[0], state.space
    values = {name: value for name, value in request.given.items() if not isinstance(value, Range)}
    given, ranges = Given.read(space, [values]), _ranges(space, request)
    row = np.where(ranges[0] == ranges[1], ranges[0], given.x[0])  # a range may be one value
    z, known = space.scaled(row[None])
    distance = network.mixture.recall(z, np.zeros(0, np.int64)).distance
    check_finite(distance, state, row[None])
    whole = (space.scaling.whole == 1) & np.isnan(row)
    before_rounding = ranges + np.where(whole, [[-0.5], [0.5]], 0)
    rng = np.random.default_rng(request.seed)
    drawn = draw(network, z[0], space.scaled_pair(before_rounding), request.n, rng)
    x = np.tile(np.where(np.isnan(row), space.scaling.offset, row), (request.n, 1))
    for name, slot in space.slots.items():
        if np.isnan(row[place := space.places[name]]):
            column = space.in_units(name, drawn[:, slot])
            x[:, place] = (column.round() + 0.0 if whole[place] else column).clip(*ranges[:, place])
    check_finite(np.abs(x).max(keepdims=True)[0], state, row[None])
    return Samples(model, given, x, bool(distance[0] > state.distance_limits[known[0]]))


def _ranges(space: Space, request: SampleRequest) -> np.ndarray:
    """(2, columns): the least and greatest value that each column may be drawn as."""
    ranges = np.tile([[-np.inf], [np.inf]], len(space.places))
    for name, limits in request.given.items():
        if not isinstance(limits, Range):
            continue
        if space.column(name).type == "category":
            detail = f"{name!r} is a category, so it takes a label and not a range."
            raise InvalidInput("invalid_range", detail, column=name)
        place = space.places[name]
        cells = space.codec.from_rows([{name: limits.min}, {name: limits.max}])[0][:, place]
        low, high = np.where(np.isnan(cells), ranges[:, place], cells)
        if low < high and space.scaling.whole[place]:
            low, high = np.ceil(low), np.floor(high)
        constant = space.constants.get(name)
        if low > high or not (constant is None or low <= constant <= high):
            detail = f"No value that {name!r} can take lies in its range. Widen the range."
            raise InvalidInput("invalid_range", detail, column=name)
        ranges[:, place] = low, high
    return ranges
