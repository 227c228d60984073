"""Conditional estimates of wanted columns, as arrays in the data's units."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import lru_cache
from typing import Any, TypeVar

import numpy as np

from lbfnn.errors import InvalidInput, TooLarge
from lbfnn.model.given import Given
from lbfnn.model.state import State
from lbfnn.numerics.joint import correlations
from lbfnn.numerics.marginals import CURVE_POINTS, MOST_MODES, Marginals
from lbfnn.numerics.network import in_batches
from lbfnn.numerics.scaling import count_unknown
from lbfnn.numerics.threads import in_parallel
from lbfnn.schemas.base import validated
from lbfnn.schemas.queries import PredictOptions

_NEED_DENSITY = ("modes", "covariance", "density")
_BATCH_ROWS = 6400  # few enough to stay in the cache from start to end

T = TypeVar("T", "Estimate", "Estimation")
Wanted = dict[str, np.ndarray | None]
"""The rows that want each column, with None for all of them."""


@dataclass(slots=True)
class Estimate:
    """One column's estimates. Arrays run over all rows, and hold NaN where it was not wanted."""

    name: str
    value: np.ndarray
    std: np.ndarray | None = None
    wanted: np.ndarray | None = None
    """Which rows want it, or None for all."""
    quantiles: np.ndarray | None = None
    probabilities: np.ndarray | None = None
    modes: np.ndarray | None = None
    """(N, 2, MOST_MODES): values and weights."""
    density: np.ndarray | None = None
    """(N, 2, CURVE_POINTS): values and heights."""


@dataclass(slots=True)
class Estimation:
    options: PredictOptions
    columns: list[Estimate]
    extrapolating: np.ndarray
    covariance: np.ndarray | None = None
    """(N, W, W), over the W columns that have a `std`."""


def checked_options(
    targets: Sequence[str] | None,
    include: Sequence[str],
    quantiles: Sequence[float],
    keep: Sequence[str],
) -> PredictOptions:
    parts = [tuple(p) if isinstance(p, list) else p for p in (targets, include, quantiles, keep)]
    try:
        return _options(*parts)
    except TypeError:  # unhashable, so not to be remembered
        return _options.__wrapped__(*parts)


@lru_cache(maxsize=256)
def _options(targets: object, include: object, quantiles: object, keep: object) -> PredictOptions:
    values = {"targets": targets, "include": include, "quantiles": quantiles, "keep": keep}
    options = validated(PredictOptions, values)
    if options.targets == []:
        raise InvalidInput("invalid_request", "`targets` is empty. Name a column or omit it.")
    return options


def check_cells(cells: int, limit: int | None) -> None:
    if limit is not None and cells > limit:
        detail = f"The answer would hold {cells:,} cells; the limit is {limit:,}. Ask in parts."
        raise TooLarge("answer_too_large", detail)


def estimate(
    state: State, given: Given, options: PredictOptions, max_cells: int | None
) -> Estimation:
    x, wanted = given.x, _wanted(state, given.x, options.targets)
    if not state.any_split:
        _check_fixed_split(state, given, wanted, options)
    if max_cells is not None:
        check_cells(len(x) * _cells_per_row(state, list(wanted), options), max_cells)
    if len(x) <= _BATCH_ROWS:
        return _estimate(state, x, wanted, options)

    def batch(start: int) -> Estimation:
        rows = slice(start, start + _BATCH_ROWS)
        own = {name: None if mask is None else mask[rows] for name, mask in wanted.items()}
        try:
            return _estimate(state, x[rows], own, options)
        except InvalidInput as error:
            raise _too_far(state, x, start + (error.row or 0)) from None

    parts = in_parallel(batch, range(0, len(x), _BATCH_ROWS))
    columns = [_joined(own) for own in zip(*(part.columns for part in parts), strict=True)]
    return replace(_joined(parts), columns=columns)


def _joined(parts: Sequence[T]) -> T:
    """The first part, with each of its arrays continued by the others'."""
    names = [f.name for f in fields(parts[0]) if isinstance(getattr(parts[0], f.name), np.ndarray)]
    arrays: dict[str, Any] = {
        name: np.concatenate([getattr(part, name) for part in parts]) for name in names
    }
    return replace(parts[0], **arrays)


def _estimate(state: State, x: np.ndarray, wanted: Wanted, options: PredictOptions) -> Estimation:
    space = state.space
    z, known = space.scaled(x)
    columns, flags = _recall(state, x, z, known, list(wanted), options.include)
    found = Estimation(options, [columns[name] for name in wanted], flags)
    whole = options.quantiles or "modes" in options.include or "density" in options.include
    for column in found.columns:
        column.wanted = wanted[column.name]
        if column.wanted is not None:
            for part in (column.value, column.std, column.probabilities):
                if part is not None:
                    part[~column.wanted] = np.nan
        if whole and space.slots.get(column.name, -1) < space.layout.numbers:
            _describe(state, column, x, z, options)
    if "covariance" in options.include:
        found.covariance = _covariance(state, found.columns, z)
    return found


def extrapolating(state: State, x: np.ndarray) -> np.ndarray:
    """The flag that each row would get if it wanted all that it lacks."""
    return _estimate(state, x, _wanted(state, x, None), PredictOptions()).extrapolating


def _wanted(state: State, x: np.ndarray, targets: list[str] | None) -> Wanted:
    if targets is not None:
        return dict.fromkeys(targets)
    counts = count_unknown(x).tolist()
    return {
        name: None if counts[place] == len(x) else np.isnan(x[:, place])
        for name, place in state.space.places.items()
        if counts[place]
    }


def _check_fixed_split(state: State, given: Given, wanted: Wanted, options: PredictOptions) -> None:
    for extra in _NEED_DENSITY:
        if extra in options.include:
            state.joint(f"`{extra}`")
    check_inputs(state, given.x, options.targets or ())
    known = [name for name in state.description.targets or () if name not in wanted]
    cells = given.x[:, [state.space.places[name] for name in known]]
    given.ignored += [
        n for n, used in zip(known, ~np.isnan(cells).all(axis=0), strict=True) if used
    ]


def check_inputs(state: State, x: np.ndarray, targets: Sequence[str]) -> None:
    """A model with a fixed split needs all its inputs, and answers only its targets."""
    for name in targets:
        if name not in (state.description.targets or ()):
            raise state.unsupported(f"{name!r} is not a target.", name)
    inputs = [name for name in state.description.inputs or () if name in state.space.slots]
    lacking = np.isnan(x[:, [state.space.places[name] for name in inputs]])
    if lacking.any():
        row, place = np.argwhere(lacking)[0].tolist()
        raise state.unsupported(f"Row {row} lacks {inputs[place]!r}.", inputs[place], row)


def _cells_per_row(state: State, names: list[str], options: PredictOptions) -> int:
    include = options.include
    if not include:
        return max(len(names), 1) * (1 + len(options.quantiles))
    labels = [len(state.space.column(name).categories or ()) for name in names]
    numbers = labels.count(0)
    sizes = {"std": 1, "modes": 2 * MOST_MODES, "density": 2 * CURVE_POINTS, "covariance": numbers}
    each = len(options.quantiles) + sum(sizes.get(extra, 0) for extra in set(include))
    return len(names) + numbers * each + sum(labels) * ("probabilities" in include)


def _recall(
    state: State,
    x: np.ndarray,
    z: np.ndarray,
    known: np.ndarray,
    names: list[str],
    include: Sequence[str],
) -> tuple[dict[str, Estimate], np.ndarray]:
    """Each column's estimate but for its whole distribution, and the rows that extrapolate."""
    space, layout = state.space, state.space.layout
    slots = sorted(space.slots_of(names))
    numbers, wanted = [slot for slot in slots if slot < layout.numbers], np.array(slots, np.int64)
    recall = state.network.recall(z, wanted)
    moments, flags, broken = space.unscaled(recall, z, wanted, state.distance_limits[known])
    if broken >= 0:
        raise _too_far(state, x, broken)
    if state.support:
        flags |= state.support.lacking(z, wanted)
    spread, columns, at = "std" in include or "covariance" in include, {}, len(numbers)
    for place, slot in enumerate(numbers):
        name = space.names[slot]
        if name in space.logarithmic:
            rows = np.isnan(z[:, slot])
            moments[:, place, rows] = space.logarithmic_moments(state.network, z[rows], name)
        columns[name] = Estimate(name, moments[0, place], moments[1, place] if spread else None)
    for slot in slots[len(numbers) :]:
        name, chances = space.names[slot], recall.mean[:, at : (at := at + layout.size(slot))]
        columns[name] = Estimate(name, chances.argmax(axis=1).astype(float))
        columns[name].probabilities = chances if "probabilities" in include else None
    for name in space.constants.keys() & names:
        values = np.full(len(z), space.constants[name])
        columns[name] = Estimate(name, values, np.zeros(len(z)) if spread else None)
    return columns, flags


def _describe(
    state: State, column: Estimate, x: np.ndarray, z: np.ndarray, options: PredictOptions
) -> None:
    space, name = state.space, column.name
    rows = np.arange(len(z)) if column.wanted is None else np.flatnonzero(column.wanted)
    if options.quantiles:
        column.quantiles = np.full((len(z), len(options.quantiles)), np.nan)
    if "modes" in options.include:
        column.modes = np.full((len(z), 2, MOST_MODES), np.nan)
    if "density" in options.include:
        column.density = np.full((len(z), 2, CURVE_POINTS), np.nan)

    def fill(part: slice) -> None:
        own = rows[part]
        if name in space.slots:
            marginals = state.network.marginals(z[own], space.slots[name])
        else:
            ones = np.ones((len(own), 1))
            marginals = Marginals(ones, ones * 0, ones)  # a constant's scale of 0 flattens it
        with np.errstate(all="ignore"):
            if column.quantiles is not None:
                column.quantiles[own] = space.in_units(
                    name, marginals.quantiles(np.array(options.quantiles))
                )
            if column.modes is not None:
                values, column.modes[own, 1] = marginals.modes()
                column.modes[own, 0] = space.in_units(name, values)
            if column.density is not None:
                values, heights = marginals.curve()
                column.density[own, 0] = space.in_units(name, values)
                column.density[own, 1] = heights / (
                    space.spread(name, column.density[own, 0]) if name in space.slots else 1
                )

    in_batches(state.network, len(rows), fill)
    for part in (column.quantiles, column.modes, column.density):
        if part is not None and len(part):
            check_finite(np.abs(part.reshape(len(part), -1)).max(axis=1), state, x, column.wanted)


def _covariance(state: State, columns: list[Estimate], z: np.ndarray) -> np.ndarray:
    """The mixture's correlations, scaled by the spreads that are reported."""
    spreads = {column.name: column.std for column in columns if column.std is not None}
    varying = np.flatnonzero([name in state.space.slots for name in spreads])
    slots = np.array(state.space.slots_of(list(spreads)), np.int64)
    out = np.zeros((len(z), len(spreads), len(spreads)))
    with np.errstate(all="ignore"):
        found = correlations(state.joint("`covariance`")[0].mixture, z, slots)
        out[np.ix_(np.arange(len(z)), varying, varying)] = np.nan_to_num(found)
        stds = np.array(list(spreads.values())).reshape(len(spreads), len(z)).T
        out *= stds[:, :, None] * stds[:, None, :]
    return out


def check_finite(
    values: np.ndarray, state: State, x: np.ndarray, wanted: np.ndarray | None = None
) -> None:
    """Refuse the first row whose answer, in values: (N,), cannot be represented."""
    broken = ~np.isfinite(values) if wanted is None else ~np.isfinite(values) & wanted
    if broken.any():
        raise _too_far(state, x, int(broken.argmax()))


def _too_far(state: State, x: np.ndarray, row: int) -> InvalidInput:
    z = state.space.scaled(x[row : row + 1])[0]
    name = state.space.names[int(np.nan_to_num(np.abs(z[0])).argmax())]
    detail = (
        f"In row {row}, {name!r} is so far from the training data that the answer cannot be "
        "represented. Check its value and units."
    )
    return InvalidInput("out_of_range", detail, column=name, row=row)
