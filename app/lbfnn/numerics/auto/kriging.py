"""A basis function on every stored row, with weights solved in overlapping patches.

Within a patch this is Gaussian process regression. Patches keep the cost linear in the rows.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import cho_solve

from lbfnn.numerics.auto.covariance import LEAST_NOISE, gap, heights, metric, squared_distances
from lbfnn.numerics.compiling import inline, kernel
from lbfnn.numerics.elementary import by_column, padded, scratch
from lbfnn.numerics.kmeans import kmeans
from lbfnn.numerics.lanes import LANES, Lanes, load, splat, store, total
from lbfnn.numerics.network import require, require_array
from lbfnn.numerics.threads import in_parallel, spans

_OVERLAP = 3  # each row is in the patches of this many nearest centres
_CONSULTED = 2  # and each answer comes from this many


@dataclass(frozen=True)
class Kriging:
    """f(u) = Σ_patch share(u) Σ_i weights[i] k(u, points[rows[i]]), over that patch's entries i."""

    shape: np.ndarray
    numbers: int
    """How many of the points' columns are numbers. Categories follow them."""
    points: np.ndarray
    centers: np.ndarray
    starts: np.ndarray
    """(patches + 1,): each patch's first entry. Patches are padded to whole vectors."""
    rows: np.ndarray
    weights: np.ndarray
    """(outputs, entries)"""

    @property
    def cost(self) -> float:
        entries = len(self.rows) * min(1, _CONSULTED / len(self.centers)) + len(self.centers)
        return entries * (4 * self.points.shape[1] + 50)

    def answer(self, u: np.ndarray) -> np.ndarray:
        """u: (N, width) -> (N, outputs + 1): f, and how densely stored rows surround u."""
        centers, columns = self._columns
        out = np.zeros((len(u), len(self.weights) + 1))

        def fill(span: tuple[int, int]) -> None:
            own = u[span[0] : span[1]]
            nearest, distances = _nearest(self.shape, self.numbers, centers, len(self.centers), own)
            _sum(
                self.shape,
                self.numbers,
                columns,
                self.starts,
                self.weights,
                own,
                nearest,
                distances,
                out[span[0] : span[1]],
            )

        in_parallel(fill, spans(len(u), self.cost, LANES))
        return out

    @cached_property
    def _columns(self) -> tuple[np.ndarray, np.ndarray]:
        padded_points = np.vstack([self.points, np.full(self.points.shape[1], 1e6)])
        return by_column(self.centers), by_column(padded_points[self.rows])

    def check(self, numbers: int, width: int, outputs: int) -> None:
        require_array(self.shape, (2 * width + 3,), "widths")
        require((self.shape > 0).all() and self.numbers == numbers, "widths are not positive")
        require_array(self.points, (None, width), "stored rows")
        require_array(self.centers, (None, width), "patches")
        require_array(self.starts, (len(self.centers) + 1,), "patches", "i")
        require(len(self.centers) == 1 or len(self.centers) > _OVERLAP, "patches are too few")
        whole = self.starts[0] == 0 and (np.diff(self.starts) >= 0).all()
        require(whole and not (self.starts % LANES).any(), "patches are out of order")
        require_array(self.rows, (self.starts[-1],), "patches", "i")
        require(((self.rows >= -1) & (self.rows < len(self.points))).all(), "patches overrun")
        require_array(self.weights, (outputs, len(self.rows)), "weights")


def solve(
    shape: np.ndarray,
    u: np.ndarray,
    numbers: int,
    y: np.ndarray,
    doubts: np.ndarray,
    cell: int,
    rng: np.random.Generator,
) -> Kriging:
    """Weights that fit y: (N, outputs). There is a patch for about every `cell` rows.

    doubts: (N, width), the expected gap from a filled cell to its true value, which acts as noise.
    """
    noise = np.minimum(doubts @ metric(shape), 2 * (shape[-3] + shape[-2]))
    centers, patches = _patches(shape, u, numbers, cell, rng)
    starts = np.cumsum([0, *(padded(len(rows)) for rows in patches)])
    rows, weights = np.full(starts[-1], -1), np.zeros((y.shape[1], starts[-1]))

    def fit(patch: int) -> None:
        own = patches[patch]
        matrix = _matrix(shape, numbers, by_column(u[own]), u[own])[:, : len(own)]
        matrix[np.diag_indices(len(own))] += noise[own]
        entries = slice(starts[patch], starts[patch] + len(own))
        upper = np.linalg.cholesky(matrix).T
        rows[entries], weights[:, entries] = (
            own,
            cho_solve((upper, False), y[own], check_finite=False).T,
        )

    in_parallel(fit, [patch for patch, own in enumerate(patches) if len(own)])
    return Kriging(shape, numbers, u, centers, starts, rows, weights)


def _patches(
    shape: np.ndarray, u: np.ndarray, numbers: int, cell: int, rng: np.random.Generator
) -> tuple[np.ndarray, list[np.ndarray]]:
    largest = 2 * _OVERLAP * cell
    if len(u) <= largest:
        return u[:1].copy(), [np.arange(len(u))]
    stretch = np.sqrt(metric(shape))
    sample = u[rng.permutation(len(u))[: 24 * (len(u) // cell)]]
    centers = kmeans(sample * stretch, len(u) // cell, rng, 4)[0] / stretch
    centers[:, numbers:] = centers[:, numbers:].round()
    nearest, distances = _nearest(shape, numbers, by_column(centers), len(centers), u)
    owners = nearest[:, :_OVERLAP].ravel()
    order = np.lexsort(((distances[:, :_OVERLAP] - distances[:, :1]).ravel(), owners))
    ends = np.cumsum(np.bincount(owners, minlength=len(centers)))
    return centers, [own[:largest] // _OVERLAP for own in np.split(order, ends[:-1])]


@kernel
def _nearest(
    shape: np.ndarray, numbers: int, centers: np.ndarray, count: int, u: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The few centres nearest to each row, nearest first, and their squared distances."""
    nearest, least = np.zeros((len(u), _OVERLAP), np.int64), np.full((len(u), _OVERLAP), np.inf)
    for start in range(0, len(u) if count > 1 else 0, LANES):
        distances = squared_distances(shape, numbers, centers, u[start : start + LANES])
        for i in range(len(distances)):
            row = start + i
            for center in range(count):
                place = _OVERLAP
                while place and distances[i, center] < least[row, place - 1]:
                    place -= 1
                    if place + 1 < _OVERLAP:
                        nearest[row, place + 1], least[row, place + 1] = (
                            nearest[row, place],
                            least[row, place],
                        )
                    nearest[row, place], least[row, place] = center, distances[i, center]
    return nearest, least


@inline
def _basis(
    shape: np.ndarray, numbers: int, columns: np.ndarray, at: int, u: np.ndarray, row: int
) -> Lanes:
    width, far, near = len(columns), splat(0.0), splat(0.0)
    for j in range(width):
        g = gap(load(columns, (j, at)), u[row, j], j >= numbers)
        far, near = far + g * shape[j], near + g * shape[width + j]
    wide, sharp, _ = heights(far, near)
    return wide * shape[2 * width] + sharp * shape[2 * width + 1]


@kernel
def _matrix(shape: np.ndarray, numbers: int, columns: np.ndarray, u: np.ndarray) -> np.ndarray:
    """The lower triangle of the rows' covariance matrix."""
    out = np.zeros((len(u), columns.shape[1]))
    for row in range(len(u)):
        for at in range(0, row + 1, LANES):
            store(out, (row, at), _basis(shape, numbers, columns, at, u, row))
        out[row, row] = out[row, row] * (1 + 1e-9) + shape[-1] + LEAST_NOISE
    return out


@kernel
def _sum(
    shape: np.ndarray,
    numbers: int,
    columns: np.ndarray,
    starts: np.ndarray,
    weights: np.ndarray,
    u: np.ndarray,
    nearest: np.ndarray,
    distances: np.ndarray,
    out: np.ndarray,
) -> None:
    """A patch's share falls to 0 as another centre overtakes its own, so f has no jumps."""
    outputs, ceiling = len(weights), shape[-3] + shape[-2] + shape[-1] + LEAST_NOISE
    sums = scratch(outputs * LANES).reshape(outputs, LANES)
    for row in range(len(u)):
        shares = 0.0
        for place in range(_CONSULTED if len(starts) > 2 else 1):
            lead = distances[row, _CONSULTED] - distances[row, place] if len(starts) > 2 else 1.0
            share, patch, crowding = lead * lead + 1e-100, nearest[row, place], splat(0.0)
            for o in range(outputs):
                store(sums, o, splat(0.0))
            for at in range(starts[patch], starts[patch + 1], LANES):
                height = _basis(shape, numbers, columns, at, u, row)
                closeness = height / (ceiling - height)
                crowding += closeness * closeness
                for o in range(outputs):
                    store(sums, o, load(sums, o) + height * load(weights, (o, at)))
            for o in range(outputs):
                out[row, o] += share * total(load(sums, o))
            out[row, outputs] += share * total(crowding)
            shares += share
        for o in range(outputs + 1):
            out[row, o] /= shares
