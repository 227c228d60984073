"""Expectation maximization of a mixture, from k-means++ starts."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from lbfnn.numerics.expectation import Sums, expect
from lbfnn.numerics.joint import complete
from lbfnn.numerics.kmeans import as_points, kmeans
from lbfnn.numerics.mixture import Mixture
from lbfnn.numerics.network import Layout
from lbfnn.numerics.threads import in_parallel

_LEAST_MASS = 1e-10
_SPARSE = 0.6  # the share of gaps from which a column needs a better start


@dataclass(frozen=True)
class Recipe:
    """How the M step turns sums into a mixture.

    width = (scatter + prior) / (mass + prior_rows) + diag(floor)
    """

    layout: Layout
    floor: np.ndarray
    """(D,)"""
    shape: Literal["elliptical", "radial"] = "elliptical"
    equal_weights: bool = False
    prior: np.ndarray | float = 0.0
    """(D, D)"""
    prior_rows: float = 0.0
    pooled_rows: float = 0.0
    """Each width is also drawn toward the components' mean width, as if by this many rows."""


def start(
    z: np.ndarray,
    recipe: Recipe,
    size: int,
    rng: np.random.Generator,
    stretch: np.ndarray | float = 1.0,
) -> Mixture:
    """Components at the k-means centres of a sample, with numbers scaled by `stretch` for it.

    EM hardly moves a column that few rows know, so such a table is first completed by draws from
    one Gaussian, and the components start from how the columns go together there.
    """
    order, count = rng.permutation(len(z)), max(2048, 64 * size)
    sample = z[order[:count]]
    sparse = np.isnan(sample).mean(axis=0) > _SPARSE
    knowing = ~np.isnan(z[:, sparse])
    if not knowing.any():
        return _clustered(sample, recipe, size, rng, stretch)
    rich = z[np.unique(np.concatenate([order[rows[order]][: count // 4] for rows in knowing.T]))]
    whole = replace(recipe, shape="elliptical", pooled_rows=0.0)
    guide = improve(_clustered(rich, whole, 1, rng, 1.0), rich, whole, rounds=60, tolerance=1e-4)[0]
    sample = complete(guide, sample, rng)
    return improve(_clustered(sample, recipe, size, rng, stretch), sample, recipe, rounds=3)[0]


def _clustered(
    z: np.ndarray, recipe: Recipe, size: int, rng: np.random.Generator, stretch: np.ndarray | float
) -> Mixture:
    numbers, levels = recipe.layout
    points = as_points(z, recipe.layout)
    points[:, :numbers] *= stretch
    centers, owners = kmeans(points, size, rng)
    variances = ((points - centers[owners])[:, :numbers] ** 2).mean(axis=0) / stretch**2
    variances = variances + np.maximum(recipe.floor, 1e-4 * points[:, :numbers].var(axis=0))
    if recipe.shape == "radial":
        widths = np.full((size, numbers), variances.sum() / max(numbers, 1))
    else:
        widths = np.tile(np.diag(variances), (size, 1, 1))
    starts = np.arange(size)[:, None] * sum(levels) + np.cumsum([0, *levels])[:-1]
    known = ~np.isnan(z[:, numbers:])
    places = starts[owners][known] + z[:, numbers:][known].astype(np.int64)
    counts = np.bincount(places, minlength=size * sum(levels)).reshape(size, -1)
    masses = np.ones(size) if recipe.equal_weights else np.bincount(owners, minlength=size) + 1.0
    return Mixture(
        weights=masses / masses.sum(),
        centers=centers[:, :numbers] / stretch,
        widths=widths,
        levels=levels,
        label_starts=starts,
        label_chances=_chances(counts, levels),
    )


def improve(
    mixture: Mixture,
    z: np.ndarray,
    recipe: Recipe,
    *,
    rounds: int = 100,
    tolerance: float = 1e-3,
    on_round: Callable[[], None] = lambda: None,
) -> tuple[Mixture, float]:
    """EM until a round gains less than `tolerance` per row. Also gives the log likelihood."""
    tasks, before = mixture.tasks(z), -np.inf
    for _ in range(rounds):
        sums = expectations(mixture, z, tasks)
        mixture, after = maximize(mixture, sums, recipe), float(sums.log_likelihood[0])
        on_round()
        if abs(after - before) < tolerance * len(z):
            break
        before = after
    return mixture, after


def expectations(mixture: Mixture, z: np.ndarray, tasks: list[np.ndarray]) -> Sums:
    tiles = mixture.tiles
    first, *rest = in_parallel(lambda rows: expect(tiles, z, rows), tasks)
    for sums in rest:
        for whole, part in zip(first, sums, strict=True):
            whole += part
    return first


def maximize(mixture: Mixture, sums: Sums, recipe: Recipe) -> Mixture:
    mass = np.maximum(sums.mass, _LEAST_MASS)
    shift = sums.first / mass[:, None]
    widths = _radial_widths if recipe.shape == "radial" else _elliptical_widths
    return replace(
        mixture,
        weights=mixture.weights if recipe.equal_weights else mass / mass.sum(),
        centers=mixture.centers + shift,
        widths=widths(sums, mass, shift, recipe),
        label_chances=_chances(sums.labels.reshape(len(mass), -1), mixture.levels),
    )


def _radial_widths(sums: Sums, mass: np.ndarray, shift: np.ndarray, recipe: Recipe) -> np.ndarray:
    variances = np.maximum(sums.second[:, :, 0] / mass[:, None] - shift**2, 0) + recipe.floor
    numbers = variances.shape[1]
    return np.repeat(variances.sum(axis=1, keepdims=True) / max(numbers, 1), numbers, axis=1)


def _elliptical_widths(
    sums: Sums, mass: np.ndarray, shift: np.ndarray, recipe: Recipe
) -> np.ndarray:
    second = np.where(np.tri(shift.shape[1], dtype=bool), sums.second, sums.second.mT)
    scatter = second - mass[:, None, None] * (shift[:, :, None] * shift[:, None, :])
    pooled = scatter.sum(axis=0) * (recipe.pooled_rows / mass.sum())
    rows = mass[:, None, None] + (recipe.prior_rows + recipe.pooled_rows)
    return (scatter + (recipe.prior + pooled)) / rows + np.diag(recipe.floor)


def _chances(counts: np.ndarray, levels: tuple[int, ...]) -> np.ndarray:
    """Label frequencies in each component, drawn toward the table's as if by one row."""
    if not levels:
        return np.zeros(0)
    parts = []
    for own in np.split(counts, np.cumsum(levels)[:-1], axis=1):
        overall = own.sum(axis=0) + 0.5
        parts.append((own + overall / overall.sum()) / (own.sum(axis=1, keepdims=True) + 1))
    return np.hstack(parts).ravel()
