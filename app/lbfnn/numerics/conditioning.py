"""The one conditioning routine behind every joint network, in training and in recall.

Components are stored in tiles of `LANES`. `factor` conditions a tile on a pattern of known
columns, with a lane for each component. `score` then applies it, with a lane for each row.
"""

from typing import NamedTuple

import numpy as np

from lbfnn.numerics.compiling import inline, kernel
from lbfnn.numerics.elementary import LOG_2PI, log, padded, scratch
from lbfnn.numerics.lanes import LANES, load, maximum, minimum, splat, sqrt, store


class Tiles(NamedTuple):
    """A mixture laid out for kernels: T tiles, D numbers and C categories."""

    sizes: np.ndarray  # (T,): the components in each tile
    members: np.ndarray  # (M + 1,): the first tile of each member of a committee
    log_weights: np.ndarray  # (T, LANES)
    centers: np.ndarray  # (T, D, LANES)
    widths: np.ndarray  # (T, D, D, LANES) covariances, or (T, D, 1, LANES) variances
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
    order: np.ndarray  # (D,): a run's known numbers, then its wanted ones
    slots: np.ndarray  # (D,): for those wanted ones, their places among all the wanted
    whitened: np.ndarray  # (D + 1, LANES)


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
        scratch((numbers + 1) * LANES).reshape(numbers + 1, LANES),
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


@inline
def arrange(chunk: Chunk, row: int, wanted: np.ndarray) -> tuple[int, int]:
    """Set `order` and `slots` for a row's pattern. Returns how many are known, and in all."""
    known = 0
    for j in range(len(chunk.order)):
        if not np.isnan(chunk.z[j, row]):
            chunk.order[known] = j
            known += 1
    count = known
    for slot in range(len(wanted)):
        if np.isnan(chunk.z[wanted[slot], row]):
            chunk.order[count], chunk.slots[count] = wanted[slot], slot
            count += 1
    return known, count


@kernel
def new_plans(tiles: Tiles, count: int) -> np.ndarray:
    """Room for `factor` to condition `count` tiles."""
    numbers, across = tiles.widths.shape[1:3]
    size = count * (numbers + 1) * (across + 1) * LANES
    return scratch(size).reshape(count, numbers + 1, across + 1, LANES)


@kernel
def factor(
    tiles: Tiles, tile: int, order: np.ndarray, known: int, count: int, plan: np.ndarray
) -> None:
    """Cholesky's elimination of the known numbers x from each covariance, leaving the wanted y.

    With columns taken in `order`, and i >= j:
        plan[i, j + 1] = L[i, j] for j < known, where L Lᵀ = Σxx and its lower rows are Σyx L⁻ᵀ
        plan[i, j + 1] = (Σyy - Σyx Σxx⁻¹ Σxy)[i, j] for j >= known
        plan[i, 0] = 1 / L[i, i] for a known number, and the variance left for a wanted one
        plan[D, 0] = log(weight) - log|2π Σxx| / 2
    """
    widths = tiles.widths
    log_determinant = splat(known * LOG_2PI)
    for i in range(count):
        whole = load(widths, (tile, order[i], 0 if tiles.diagonal else order[i]))
        left = whole
        for j in range(0 if tiles.diagonal else i + 1):
            left = load(widths, (tile, order[i], order[j]))
            for p in range(min(j, known)):
                left -= load(plan, (i, p + 1)) * load(plan, (j, p + 1))
            store(plan, (i, j + 1), left * load(plan, (j, 0)) if j < min(i, known) else left)
        left = maximum(left, whole * 1e-15)  # rounding must not make a variance negative
        if i < known:
            log_determinant += log(left)
            store(plan, (i, 0), 1.0 / sqrt(left))
        else:
            store(plan, (i, 0), left * tiles.limits[known, order[i]])
    share = 0.5 if tiles.normalized else 0.0
    store(plan, (len(order), 0), load(tiles.log_weights, tile) - log_determinant * share)


@kernel
def score(
    tiles: Tiles,
    tile: int,
    plan: np.ndarray,
    chunk: Chunk,
    run: int,
    known: int,
    count: int,
    logits: np.ndarray,
    means: np.ndarray,
    nearest: np.ndarray,
) -> None:
    """Each component's height at the rows of one run, and its regression on them.

        u = L⁻¹ (x - Qx),  d = |u|² - 2 log p(known labels)
        logits[k, row] = plan[D, 0, k] - d / 2
        means[k, slot, row] = Qy + Σyx L⁻ᵀ u
        nearest[row] = the least d in the tile

    Whole vectors are written, so runs must be scored in order: each overwrites the last's excess.
    """
    z, order, whitened, centers = chunk.z, chunk.order, chunk.whitened, tiles.centers
    numbers, stop = len(order), chunk.runs[run + 1]
    for row in range(chunk.runs[run], stop, LANES):
        least = splat(np.inf)
        for k in range(tiles.sizes[tile]):
            distance = splat(0.0)
            if len(tiles.levels):
                _label_distance(tiles, tile, k, chunk, row, min(stop - row, LANES))
                distance = load(whitened, numbers)
            if tiles.diagonal:
                for i in range(known):
                    u = (load(z, (order[i], row)) - centers[tile, order[i], k]) * plan[i, 0, k]
                    distance += u * u
            else:
                for i in range(known):
                    u = load(z, (order[i], row)) - centers[tile, order[i], k]
                    for j in range(i):
                        u -= load(whitened, j) * plan[i, j + 1, k]
                    u *= plan[i, 0, k]
                    store(whitened, i, u)
                    distance += u * u
            for i in range(known, count):
                mean = splat(centers[tile, order[i], k])
                for j in range(0 if tiles.diagonal else known):
                    mean += load(whitened, j) * plan[i, j + 1, k]
                store(means, (k, chunk.slots[i], row), mean)
            store(logits, (k, row), plan[numbers, 0, k] - distance * 0.5)
            least = minimum(least, distance)
        store(nearest, row, least)


@inline
def _label_distance(tiles: Tiles, tile: int, k: int, chunk: Chunk, row: int, rows: int) -> None:
    """whitened[D] = -2 log p(known labels | component k)."""
    numbers = len(chunk.order)
    store(chunk.whitened, numbers, splat(0.0))
    for c in range(len(tiles.levels)):
        start = tiles.label_starts[tile, c, k]
        for lane in range(rows):
            label = chunk.z[numbers + c, row + lane]
            if not np.isnan(label):
                chunk.whitened[numbers, lane] += tiles.labels[1, np.uint64(start + int(label))]
