"""A refinement's inputs: skew evened out, and categories as codes or as 0/1 columns."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lbfnn.numerics.compiling import kernel
from lbfnn.numerics.elementary import padded, scratch
from lbfnn.numerics.network import Layout, require, require_array

SKEWED = 1.0
_SOFTNESS = (4, 2, 1, 0.5, 0.25, 0.12, 0.06, 0.03)
_MOST_LABELS = 12
_MARGIN = np.array([-1.0, 1.0])  # standard deviations beyond the range, where a refinement ends


def skewness(values: np.ndarray) -> float:
    gaps = values - values.mean()
    return float((gaps * gaps * gaps).mean() / max((gaps * gaps).mean() ** 1.5, 1e-100))


@dataclass(frozen=True)
class Features:
    """u = (asinh((z - origin) / softness) - mean) / std for a skewed number, kept within limits."""

    inputs: tuple[int, ...]
    """Columns of z, in rising order."""
    warps: np.ndarray
    """(numbers, 8): origin, softness (0 for no warp), mean, std, limits of u, and limits of z."""
    indicators: np.ndarray
    """(labels, 4): the place in u, the label, the share of rows with it, and a scale."""

    @classmethod
    def of(cls, z: np.ndarray, layout: Layout, inputs: tuple[int, ...]) -> "Features":
        warps = [_warp(z[:, column]) for column in inputs if column < layout.numbers]
        indicators = [
            (place, *indicator)
            for place, column in enumerate(inputs)
            if column >= layout.numbers
            for indicator in _indicators(z[:, column])
        ]
        return cls(
            inputs, np.array(warps).reshape(-1, 8), np.array(indicators, float).reshape(-1, 4)
        )

    @property
    def numbers(self) -> int:
        return len(self.warps)

    @property
    def terms(self) -> int:
        return self.numbers + len(self.indicators) + 1

    def points(self, z: np.ndarray) -> np.ndarray:
        """u: (N, inputs), from rows that know every input."""
        return _points(z, self._inputs, self.warps)

    def rows_served(self, z: np.ndarray, column: int, exclusive: bool) -> np.ndarray:
        """Each row's count of known inputs, or -1 if the row is not one to refine.

        Those are rows that know `column`, lie far outside the training range or, if `exclusive`,
        know more than the inputs.
        """
        return _count(z, self._inputs, self.warps, column, exclusive)

    @cached_property
    def _inputs(self) -> np.ndarray:
        return np.array(self.inputs)

    def design(self, u: np.ndarray) -> np.ndarray:
        """(terms, padded(N)): the numbers, the indicators, and a constant."""
        return _design(u, self.numbers, self.indicators)

    def check(self, layout: Layout) -> None:
        inputs = list(self.inputs)
        require(inputs and inputs == sorted(set(inputs) & set(range(layout.width))), "bad inputs")
        require_array(self.warps, (sum(c < layout.numbers for c in inputs), 8), "transforms")
        require_array(self.indicators, (None, 4), "indicators")
        require(np.isin(self.indicators[:, 0], range(len(inputs))).all(), "indicators overrun")


def _warp(values: np.ndarray) -> list[float]:
    """The mildest transform that leaves a column nearly symmetric."""
    skew, low, high = skewness(values), values.min(), values.max()
    origin, softness, warped = low if skew > 0 else high, 0.0, values
    if abs(skew) > SKEWED and ((values > low) & (values < high)).any():
        for softness in np.array(_SOFTNESS) * values.std():
            warped = np.arcsinh((values - origin) / softness)
            if abs(skewness(warped)) < SKEWED / 2:
                break
    mean, std = warped.mean(), warped.std() if high > low else 1.0
    ends = np.array([warped.min(), warped.max()])
    limits, reach = (ends - mean) / std + _MARGIN, np.array([low, high]) + _MARGIN
    if softness:  # a long tail holds rows far beyond any that were seen
        tail = origin + softness * np.sinh(ends + 2 * _MARGIN * std)
        reach = np.array([min(reach[0], tail[0]), max(reach[1], tail[1])])
    return [origin, softness, mean, std, *limits, *reach]


def _indicators(labels: np.ndarray) -> list[tuple[float, float, float]]:
    found, counts = np.unique(labels, return_counts=True)
    common = np.argsort(-counts, kind="stable")[: 1 if len(found) <= 2 else _MOST_LABELS]
    return [(found[i], counts[i] / len(labels), 2 if len(found) <= 2 else 1.4) for i in common]


@kernel
def _count(
    z: np.ndarray, inputs: np.ndarray, warps: np.ndarray, column: int, exclusive: bool
) -> np.ndarray:
    counts = np.zeros(len(z), np.int64)
    for row in range(len(z)):
        known, serves = 0, np.isnan(z[row, column])
        for j in range(z.shape[1]):
            known += not np.isnan(z[row, j])
        for j in range(len(inputs)):
            value = z[row, inputs[j]]
            counts[row] += not np.isnan(value)
            serves &= not (j < len(warps) and (value < warps[j, 6] or value > warps[j, 7]))
        if not serves or (exclusive and known > counts[row]):
            counts[row] = -1
    return counts


@kernel
def _points(z: np.ndarray, inputs: np.ndarray, warps: np.ndarray) -> np.ndarray:
    u = np.empty((len(z), len(inputs)))
    for row in range(len(z)):
        for j in range(len(inputs)):
            value = z[row, inputs[j]]
            if j < len(warps):
                if warps[j, 1]:
                    value = np.arcsinh((value - warps[j, 0]) / warps[j, 1])
                value = min(max((value - warps[j, 2]) / warps[j, 3], warps[j, 4]), warps[j, 5])
            u[row, j] = value
    return u


@kernel
def _design(u: np.ndarray, numbers: int, indicators: np.ndarray) -> np.ndarray:
    terms = numbers + len(indicators) + 1
    x = scratch(terms * padded(len(u))).reshape(terms, padded(len(u)))
    x.fill(0.0)
    for row in range(len(u)):
        for j in range(numbers):
            x[j, row] = u[row, j]
        for j in range(len(indicators)):
            has = u[row, int(indicators[j, 0])] == indicators[j, 1]
            x[numbers + j, row] = (has - indicators[j, 2]) * indicators[j, 3]
        x[terms - 1, row] = 1.0
    return x
