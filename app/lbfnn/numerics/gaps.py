"""A small elliptical mixture, to stand in for the cells that rows lack."""

from collections.abc import Callable

import numpy as np

from lbfnn.numerics import em
from lbfnn.numerics.mixture import Mixture
from lbfnn.numerics.network import Layout

_MOST_COMPONENTS = 12
_MOST_CELLS = 100_000
_ROWS_PER_COLUMN = 8  # that each component should have


def small_mixture(
    z: np.ndarray, layout: Layout, variances: np.ndarray, seed: int, tick: Callable[[], None]
) -> Mixture:
    """A quick fit to a sample of `z`, whose numbers have about these `variances`."""
    rng = np.random.default_rng(seed)
    z = z[rng.permutation(len(z))[: max(_MOST_CELLS // layout.width, 2000)]]
    size = int(np.clip(len(z) // (_ROWS_PER_COLUMN * (layout.width + 1)), 1, _MOST_COMPONENTS))
    variances = np.maximum(variances, 1e-280)
    recipe = em.Recipe(layout, 1e-3 * variances, pooled_rows=layout.numbers + 1)
    first = em.quick_start(z, recipe, size, rng, 1 / np.sqrt(variances))
    return em.improve(first, z, recipe, rounds=30, tolerance=3e-3, on_round=tick)[0]
