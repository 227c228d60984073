"""How mixtures and rows are laid out for the conditioning kernels."""

from typing import NamedTuple

import numpy as np

from lbfnn.numerics.compiling import kernel
from lbfnn.numerics.elementary import padded, scratch
from lbfnn.numerics.lanes import LANES, splat, store

WIDE = 20  # numbers, past which a few other routes through the same sums are quicker


class Tiles(NamedTuple):
    """A mixture laid out for kernels: T tiles, D numbers and C categories."""

    sizes: np.ndarray  # (T,): the components in each tile
    members: np.ndarray  # (M + 1,): the first tile of each member of a committee
    log_weights: np.ndarray  # (T, LANES)
    centers: np.ndarray  # (T, D, LANES)
    widths: np.ndarray  # (T, D, D, LANES) covariances, or (T, D, 1, LANES) variances
    precisions: np.ndarray  # (T, D + 1, D, LANES) if WIDE: Σ⁻¹, and log|Σ| at [D, 0]
    label_starts: np.ndarray  # (T, C, LANES): where a component's labels begin in `labels`
    labels: np.ndarray  # (2, ...): probabilities, and -2 times their logarithms
    levels: np.ndarray  # (C,)
    limits: np.ndarray  # (D + 3, D): variance factors by count of known numbers; lower; upper
    diagonal: bool
    normalized: bool  # false leaves the determinant out of each basis function's height


class Chunk(NamedTuple):
    """Up to R rows at a time, stored by column, with room for a vector to run past the end."""

    z: np.ndarray  # (D + C, R + LANES)
    runs: np.ndarray  # (R + 1,): where each run of rows that know the same numbers begins
    order: np.ndarray  # (D,): a run's known numbers, its wanted ones, and the rest
    slots: np.ndarray  # (D,): each number's place among the wanted
    whitened: np.ndarray  # (D + 2, LANES)


@kernel
def group_by_pattern(z: np.ndarray, numbers: int) -> np.ndarray:
    """Row indices, ordered so that rows which know the same numbers are neighbours."""
    keys = np.zeros(len(z), np.int64)
    mixed = False
    for row in range(len(z)):
        key = 0
        for j in range(numbers):
            key = key * 31 + np.isnan(z[row, j])
        keys[row] = key
        mixed |= key != keys[0]
    return np.argsort(keys, kind="mergesort") if mixed else np.arange(len(z))


@kernel
def chunk_size(tiles: Tiles, rows: int) -> int:
    """Enough rows to repay a factorization, and few enough to stay in the cache."""
    vectors = 2 if tiles.diagonal else min(max(tiles.centers.shape[1] // 2, 2), 16)
    return min(vectors * LANES, padded(rows))


@kernel
def new_chunk(numbers: int, width: int, size: int) -> Chunk:
    return Chunk(
        scratch(width * (size + LANES)).reshape(width, size + LANES),
        np.empty(size + 1, np.int64),
        np.empty(numbers, np.int64),
        np.empty(numbers, np.int64),
        scratch((numbers + 2) * LANES).reshape(numbers + 2, LANES),
    )


@kernel
def fill_chunk(chunk: Chunk, z: np.ndarray, rows: np.ndarray) -> int:
    """Copy `z[rows]` in, and return the number of runs."""
    numbers, count = len(chunk.order), 0
    for i in range(len(rows)):
        differs = i == 0
        for j in range(z.shape[1]):
            value = z[rows[i], j]
            chunk.z[j, i] = value
            if i > 0 and j < numbers:
                differs |= np.isnan(value) != np.isnan(chunk.z[j, i - 1])
        if differs:
            chunk.runs[count] = i
            count += 1
    for j in range(z.shape[1]):
        store(chunk.z, (j, len(rows)), splat(0.0))
    chunk.runs[count] = len(rows)
    return count


@kernel
def arrange(chunk: Chunk, row: int, wanted: np.ndarray) -> tuple[int, int]:
    """Set `order` and `slots` for a row's pattern. Counts the known, then the known and wanted."""
    order, slots, known, last = chunk.order, chunk.slots, 0, len(chunk.order)
    for j in range(len(order)):
        slots[j] = -1
    for slot in range(len(wanted)):
        slots[wanted[slot]] = slot
    for j in range(len(order)):
        if not np.isnan(chunk.z[j, row]):
            order[known], known = j, known + 1
        elif slots[j] < 0:
            order[last - 1], last = j, last - 1
    count = known
    for j in wanted:
        if np.isnan(chunk.z[j, row]):
            order[count], count = j, count + 1
    return known, count


@kernel
def new_plans(tiles: Tiles, count: int) -> np.ndarray:
    """Room for `factor` to condition `count` tiles."""
    numbers, across = tiles.widths.shape[1:3]
    size = count * (numbers + 1) * (across + 1) * LANES
    return scratch(size).reshape(count, numbers + 1, across + 1, LANES)
