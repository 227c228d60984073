"""Finds the shape of a refinement's basis function, from many small blocks of rows."""

import numpy as np

from lbfnn.numerics.auto.covariance import search_shape, squared_distances
from lbfnn.numerics.auto.effort import Care
from lbfnn.numerics.elementary import by_column, scratch
from lbfnn.numerics.lanes import LANES

_ROWS_PER_SET = 300
# Standard deviations of the prior, in logarithms.
_ALL_WIDTHS, _EACH_WIDTH, _AMPLITUDE, _NOISE = 3.0, 1.8, 2.0, 3.0


def find_shape(
    u: np.ndarray, numbers: int, y: np.ndarray, care: Care, rng: np.random.Generator
) -> np.ndarray:
    """The most probable shape for centred values y: (N, outputs), at a variance of 1."""
    size, sets = min(care.block, len(u)), min(care.block_sets, -(-len(u) // _ROWS_PER_SET))
    y = y / np.sqrt(max(y.var(axis=0).mean(), 1e-12))
    prior, stiffness = _prior(u.shape[1])
    repeats = max(1, sets * LANES * size / len(u))  # how often the blocks count each row
    logs = prior.copy()
    for _ in range(2):  # which rows are neighbours depends on the shape
        blocks = _blocks(np.exp(logs), numbers, u, size, sets, rng)
        points, values = _in_lanes(u[blocks]), _in_lanes(y[blocks])
        search_shape(logs, prior, stiffness * repeats, numbers, points, values, care.search_steps)
    return np.exp(logs)


def _prior(width: int) -> tuple[np.ndarray, np.ndarray]:
    """The mean and precision of a shape's logarithms. A part's widths move together more freely."""
    mean = np.log([0.3 / width] * width + [1 / width] * width + [1, 0.2, 0.1])
    covariance = np.diag([0] * 2 * width + [_AMPLITUDE**2, _AMPLITUDE**2, _NOISE**2])
    among = np.eye(width) * _EACH_WIDTH**2 + _ALL_WIDTHS**2
    covariance[:width, :width] = covariance[width:-3, width:-3] = among
    return mean, np.linalg.inv(covariance)


def _blocks(
    shape: np.ndarray, numbers: int, u: np.ndarray, size: int, sets: int, rng: np.random.Generator
) -> np.ndarray:
    """(sets, LANES, size): a random row's nearest neighbours, then others ever farther away."""
    anchors, near = np.resize(rng.permutation(len(u)), sets * LANES), size // 2
    distances = squared_distances(shape, numbers, by_column(u), u[anchors])[:, : len(u)]
    # Ties go to the earlier row, whatever rounding did to them.
    keys = distances.astype(np.float32).view(np.int32).astype(np.int64) << 32 | np.arange(len(u))
    order = np.sort(keys, axis=1) & 0xFFFFFFFF
    steps = np.geomspace(1, len(u) - size + 1, size - near + 1).round().astype(np.int64)
    edges = np.concatenate([np.arange(near), np.arange(near - 1, size) + steps])
    ranks = rng.integers(edges[:-1], edges[1:], (len(anchors), size))
    return np.take_along_axis(order, ranks, axis=1).reshape(sets, LANES, size)


def _in_lanes(blocks: np.ndarray) -> np.ndarray:
    moved = np.moveaxis(blocks, 1, -1)
    out = scratch(moved.size).reshape(moved.shape)
    out[...] = moved
    return out
