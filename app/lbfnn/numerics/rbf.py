"""Verleysen and Hlaváčková's network: f(x) = bias + Σ_k weights[k] exp(-(|x - c_k| / σ_k)²)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lbfnn.numerics.compiling import inline, kernel
from lbfnn.numerics.elementary import by_column, exp, scratch
from lbfnn.numerics.joint import filled
from lbfnn.numerics.lanes import LANES, Lanes, load, splat, store, total, where_less
from lbfnn.numerics.marginals import Marginals
from lbfnn.numerics.mixture import Mixture
from lbfnn.numerics.network import Layout, Recall, require, require_array
from lbfnn.numerics.threads import in_parallel, spans

NUMBER = -1
_NO_COLUMNS = np.zeros(0, np.int64)
_PLACES = np.arange(float(LANES))
_BLOCK = 4 * LANES


@dataclass(frozen=True)
class RbfMap:
    """K kernels over points of P coordinates."""

    centers: np.ndarray
    """(K, P)"""
    widths: np.ndarray
    """(K,)"""
    weights: np.ndarray
    """(K,)"""
    bias: float

    @property
    def cost(self) -> float:
        return len(self.weights) * (2 * self.centers.shape[1] + 20)

    def at(self, points: np.ndarray) -> np.ndarray:
        """points: (N, P) -> (N,)"""
        found = _sums(by_column(points), self.centers, self.widths, self.weights)
        return found[: len(points)] + self.bias

    def check(self, coordinates: int) -> None:
        require_array(self.weights, (None,), "weights")
        require_array(self.centers, (len(self.weights), coordinates), "centres")
        require_array(self.widths, self.weights.shape, "widths")
        require(len(self.widths) and (self.widths > 0).all(), "widths are not positive")


@dataclass(frozen=True)
class Inputs:
    """Turns the input columns into points, and knows which of them are usual."""

    columns: np.ndarray
    """Their places in `z`, in rising order."""
    coordinates: np.ndarray
    """(P, 2): a place among `columns`, and `NUMBER` or else the label that it is 1 for."""
    mixture: Mixture
    """Their density."""

    def points(self, x: np.ndarray) -> np.ndarray:
        """x: (N, inputs) -> (N, P). A gap becomes what the rest of its row implies."""
        (sources, labels), numbers = self.coordinates.T, self.mixture.layout.numbers
        points, gaps = x[:, sources], np.isnan(x)
        if numbers < len(sources):
            points[:, numbers:] = points[:, numbers:] == labels[numbers:]
        if gaps.any():
            points[:, :numbers] = filled(self.mixture, x)[0][:, :numbers]
            for j in np.flatnonzero(gaps[:, numbers:].any(axis=0)) + numbers:
                chances = self.mixture.recall(x[gaps[:, j]], np.array([j])).mean
                points[np.ix_(gaps[:, j], sources == j)] = chances[:, labels[sources == j]]
        return points

    def check(self, layout: Layout) -> None:
        require_array(self.columns, (None,), "inputs", "i")
        require(len(self.columns) and (np.diff(self.columns) > 0).all(), "inputs are out of order")
        require(self.columns[0] >= 0 and self.columns[-1] < layout.width, "inputs are out of range")
        own = layout_of(self.columns, layout)
        self.mixture.check(own)
        require_array(self.coordinates, (None, 2), "coordinates", "i")
        pairs = [(source, label) for source, label in self.coordinates.tolist()]
        labels = {(j, k) for j in range(own.numbers, own.width) for k in range(own.size(j))}
        numbers = [(j, NUMBER) for j in range(own.numbers)]
        sound = pairs[: own.numbers] == numbers and labels.issuperset(pairs[own.numbers :])
        require(sound, "coordinates do not match the inputs")


def layout_of(columns: np.ndarray, layout: Layout) -> Layout:
    """The layout of some columns, in rising order, on their own."""
    levels = tuple(layout.size(j) for j in columns.tolist() if j >= layout.numbers)
    return Layout(len(columns) - len(levels), levels)


@dataclass(frozen=True)
class RbfNetwork:
    """A map for each target, with normal errors of a fixed size."""

    inputs: Inputs
    targets: tuple[int, ...]
    maps: tuple[RbfMap, ...]
    variances: np.ndarray
    """(targets,): the mean squared error on held-out rows."""

    @cached_property
    def cost(self) -> float:
        return self.inputs.mixture.cost + sum(own.cost for own in self.maps)

    def recall(self, z: np.ndarray, wanted: np.ndarray) -> Recall:
        places = [self.targets.index(column) for column in wanted.tolist()]
        x, mean = z.take(self.inputs.columns, axis=1), np.empty((len(z), len(places)))

        def fill(span: tuple[int, int]) -> None:
            points = self.inputs.points(x[slice(*span)])
            for at, place in enumerate(places):
                mean[slice(*span), at] = self.maps[place].at(points)

        in_parallel(fill, spans(len(z), self.cost) if places else ())
        usual = self.inputs.mixture.recall(x, _NO_COLUMNS)
        variance = np.full(mean.shape, self.variances[places])
        return Recall(mean, variance, usual.log_density, usual.distance)

    def marginals(self, z: np.ndarray, column: int) -> Marginals:
        recall = self.recall(z, np.array([column]))
        return Marginals(np.ones((len(z), 1)), recall.mean, recall.variance)

    def check(self, layout: Layout) -> None:
        self.inputs.check(layout)
        columns = sorted([*self.inputs.columns.tolist(), *self.targets])
        require(columns == list(range(layout.width)), "the split does not match the columns")
        require(max(self.targets) < layout.numbers, "a target is a category")
        require(len(self.maps) == len(self.targets), "a target has no map")
        require_array(self.variances, (len(self.targets),), "errors")
        require((self.variances > 0).all(), "errors are not positive")
        for own in self.maps:
            own.check(len(self.inputs.coordinates))


@inline
def _reach(columns: np.ndarray, row: int, centers: np.ndarray, widths: np.ndarray, k: int) -> Lanes:
    """(|x - c_k| / σ_k)² for a vector of rows."""
    distance = splat(0.0)
    for j in range(len(columns)):
        gap = load(columns, (j, row)) - centers[k, j]
        distance += gap * gap
    return distance * (1 / widths[k] ** 2)


@kernel
def _sums(
    columns: np.ndarray, centers: np.ndarray, widths: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Eq. 2.  columns: (P, N), from `by_column` -> (N,)"""
    out = scratch(columns.shape[1])
    for row in range(0, len(out), LANES):
        value = splat(0.0)
        for k in range(len(centers)):
            value += exp(0.0 - _reach(columns, row, centers, widths, k)) * weights[k]
        store(out, row, value)
    return out


@kernel
def heights(columns: np.ndarray, centers: np.ndarray, widths: np.ndarray, out: np.ndarray) -> None:
    """Eq. 3: out[k, row] = φ_k(x).  columns: (P, N), from `by_column`.  out: (K or more, N)"""
    for k in range(len(centers)):
        for row in range(0, columns.shape[1], LANES):
            store(out, (k, row), exp(0.0 - _reach(columns, row, centers, widths, k)))


@kernel
def error_gradients(
    columns: np.ndarray,
    span: tuple[int, int],
    centers: np.ndarray,
    widths: np.ndarray,
    weights: np.ndarray,
    bias: float,
) -> np.ndarray:
    """Eqs. 4 and 13 over a span of rows.  columns: (P + 1, N), from `by_column`, with y last.

    With e = f(x) - y and u = (|x - c| / σ)², it returns, end to end,
        E = Σ e² / 2,   ∂E/∂c = 2 λ / σ² Σ e φ (x - c),   ∂E/∂σ = 2 λ / σ Σ e φ u,
        ∂E/∂λ = Σ e φ,   ∂E/∂bias = Σ e
    """
    (size, across), x = centers.shape, columns[:-1]
    out = np.zeros(size * (across + 2) + 2)
    by_center, by_width = out[1:], out[1 + size * across :]
    work = scratch((2 * size + 1) * _BLOCK).reshape(2 * size + 1, _BLOCK)
    for first in range(span[0], span[1], _BLOCK):
        length = min(_BLOCK, span[1] - first)
        for row in range(0, length, LANES):
            error = bias - load(columns, (across, first + row))
            for k in range(size):
                reach = _reach(x, first + row, centers, widths, k)
                height = exp(0.0 - reach)
                store(work, (k, row), height)
                store(work, (size + k, row), reach)
                error += height * weights[k]
            error = where_less(load(_PLACES, 0), length - row, error, 0.0)
            store(work, (2 * size, row), error)
            out[0] += total(error * error) / 2
            out[-1] += total(error)
        for k in range(size):
            alone, far = splat(0.0), splat(0.0)
            for row in range(0, length, LANES):
                pull = load(work, (k, row)) * load(work, (2 * size, row))
                store(work, (k, row), pull)
                alone += pull
                far += pull * load(work, (size + k, row))
            mass, factor = total(alone), 2 * weights[k] / widths[k]
            by_width[k] += factor * total(far)
            by_width[size + k] += mass
            for j in range(across):
                along = splat(0.0)
                for row in range(0, length, LANES):
                    along += load(work, (k, row)) * load(x, (j, first + row))
                moved = total(along) - mass * centers[k, j]
                by_center[k * across + j] += factor / widths[k] * moved
    return out
