"""Trains the `moody-darken` network: k-means centres, widths by overlap, least-squares weights."""

from typing import Any

import numpy as np

from lbfnn.numerics.compiling import kernel
from lbfnn.numerics.elementary import by_column, exp, scratch
from lbfnn.numerics.kmeans import kmeans
from lbfnn.numerics.lanes import LANES, load, splat, store, total
from lbfnn.numerics.network import Task, Trained
from lbfnn.numerics.rbf import RbfMap
from lbfnn.numerics.rbf_fitting import Choice, Problem, best_size, train_maps
from lbfnn.numerics.threads import in_parallel
from lbfnn.schemas.training import MoodyDarkenParams

_OVERLAPS = (0.25, 1.0, 3.0, 10.0, 30.0, 100.0)
_CLUSTERED_ROWS = 20_000
_LONE_WIDTH = 2.0  # of a centre with no other to overlap
_STEP = 1.2


def train_moody_darken(task: Task, params: MoodyDarkenParams) -> Trained:
    def choose(problem: Problem) -> dict[str, Any]:
        return best_size(problem, params.components, lambda k: _choice(problem, k, params)).params

    return train_maps(task, params, choose, _fit)


def _fit(problem: Problem, components: int, overlap: float, regularization: float) -> RbfMap:
    centers = _centers(problem, components)
    return problem.weighted(centers, overlap_widths(centers, overlap), regularization)


def _centers(problem: Problem, size: int) -> np.ndarray:
    points, rng = problem.points[:_CLUSTERED_ROWS], np.random.default_rng(problem.seed)
    return kmeans(points, min(size, len(points)), rng, rounds=30)[0]


def _choice(problem: Problem, size: int, params: MoodyDarkenParams) -> Choice:
    """The best overlap and ridge at one size. Each other centre adds at most 1/e to an overlap."""
    centers = _centers(problem, size)

    def one(overlap: float) -> Choice:
        widths = overlap_widths(centers, overlap)
        error, ridge = problem.best_ridge(centers, widths, params.regularization)
        return Choice(error, {"components": size, "overlap": overlap, "regularization": ridge})

    within_reach = _OVERLAPS[: np.searchsorted(_OVERLAPS, (size - 1) / np.e) + 1]
    choices = in_parallel(one, [params.overlap] if params.overlap else within_reach)
    least = min(choice.error for choice in choices)
    return next(choice for choice in choices if choice.error <= least * 1.001 + 1e-9)


def overlap_widths(centers: np.ndarray, overlap: float) -> np.ndarray:
    """The widths that minimise eq. 8, and the narrowest where several do."""
    return _widths(by_column(centers), len(centers), overlap)


@kernel
def _overlap(squares: np.ndarray, width: float) -> tuple[float, float]:
    """Σ u exp(-u) for u = squares / σ², and a number with the sign of its slope by σ."""
    value, slope = splat(0.0), splat(0.0)
    for s in range(0, len(squares), LANES):
        u = load(squares, s) * (1 / width**2)
        term = u * exp(0.0 - u)
        value += term
        slope += term * (u - 1.0)
    return total(value), total(slope)


@kernel
def _width(squares: np.ndarray, nearest: float, farthest: float, overlap: float) -> float:
    """Walk up to where the sum first reaches `overlap` or, if it never does, to its top."""
    width, best, most = nearest / 16, nearest, -1.0
    while width < farthest * _STEP**2:
        value, slope = _overlap(squares, width * _STEP)
        if value >= overlap or (slope <= 0 < _overlap(squares, width)[1]):
            low, high = width, width * _STEP
            for _ in range(40):
                middle = (low + high) / 2
                value, slope = _overlap(squares, middle)
                low, high = (low, middle) if value >= overlap or slope <= 0 else (middle, high)
            value = _overlap(squares, high)[0]
            if value >= overlap:
                return high
            if value > most * (1 + 1e-9):
                best, most = high, value
        width *= _STEP
    return best


@kernel
def _widths(columns: np.ndarray, count: int, overlap: float) -> np.ndarray:
    """Eq. 8 has a term for each centre, so each is minimised alone.  columns: (P, K) centres."""
    out, squares = np.full(count, _LONE_WIDTH), scratch(columns.shape[1])
    for r in range(count):
        for s in range(0, len(squares), LANES):
            square = splat(0.0)
            for j in range(len(columns)):
                gap = load(columns, (j, s)) - columns[j, r]
                square += gap * gap
            store(squares, s, square)
        nearest, farthest = np.inf, 0.0
        for s in range(len(squares)):
            if s < count and squares[s] > 1e-18:
                nearest, farthest = min(nearest, squares[s]), max(farthest, squares[s])
            else:
                squares[s] = 0.0
        if farthest:
            out[r] = _width(squares, np.sqrt(nearest), np.sqrt(farthest), overlap)
    return out
