"""The one conditioning routine behind every joint network, in training and in recall.

`condition` takes a tile of components and a run of rows that know the same numbers x. It factors
the tile's widths for that pattern, with a lane for each component, and applies the factors with a
lane for each row or, in a short run, again for each component. Both do the same arithmetic.
"""

import numpy as np

from lbfnn.numerics.compiling import inline, kernel
from lbfnn.numerics.elementary import LOG_2PI, log
from lbfnn.numerics.inversion import invert
from lbfnn.numerics.lanes import LANES, Lanes, load, maximum, minimum, splat, sqrt, store
from lbfnn.numerics.tiles import Chunk, Tiles

# Indices are cast to np.uint64 in inner loops, which spares numba's test for negative ones.
_EACH = -1  # in place of a component: a lane for each of them


@kernel
def condition(
    tiles: Tiles,
    tile: int,
    plan: np.ndarray,
    chunk: Chunk,
    run: int,
    counts: tuple[int, int],
    logits: np.ndarray,
    means: np.ndarray,
    nearest: np.ndarray,
) -> None:
    """Each component's height at the rows of a run, and its regression on them.

        d = (x - Qx)ᵀ Σxx⁻¹ (x - Qx) - 2 log p(known labels)
        logits[k, row] = log(weight) - (log|2π Σxx| + d) / 2
        means[k, slot, row] = Qy + Σyx Σxx⁻¹ (x - Qx)
        nearest[row] = the least d in the tile

    `counts` come from `arrange`, and `plan` is left with the widths of y, as `factor` describes.
    Whole vectors may be written, so runs must come in order: each overwrites the last's excess.
    """
    (known, count), numbers = counts, len(chunk.order)
    start, stop, unknown = chunk.runs[run], chunk.runs[run + 1], numbers - known
    saving = known**3 / 6 - unknown**3 / 2 - (stop - start) * known * unknown
    few = stop - start <= tiles.sizes[tile] // 2 + 1
    by_precision = len(tiles.precisions) > 0 and saving > 0 and stop - start < 8
    if by_precision:
        _invert_gaps(tiles, tile, chunk, known, count, plan)
    else:
        factor(tiles, tile, chunk.order, known, count, plan)
    if few or by_precision:
        for row in range(start, stop):
            _score_row(tiles, tile, plan, chunk, row, counts, by_precision, logits, means, nearest)
    else:
        for row in range(start, stop, LANES):
            _score_rows(tiles, tile, plan, chunk, row, stop, counts, logits, means, nearest)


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
    store(plan, (len(order), 0), _log_height(tiles, tile, log_determinant))


@inline
def _log_height(tiles: Tiles, tile: int, log_determinant: Lanes) -> Lanes:
    return load(tiles.log_weights, tile) - log_determinant * (0.5 if tiles.normalized else 0.0)


@inline
def _entry(array: np.ndarray, i: int, j: int, k: int) -> Lanes:
    return (
        load(array, (i, j))
        if k == _EACH
        else splat(array[np.uint64(i), np.uint64(j), np.uint64(k)])
    )


@inline
def _offset(tiles: Tiles, tile: int, chunk: Chunk, i: int, row: int, k: int) -> Lanes:
    """x - Qx, in the i-th known number."""
    j = chunk.order[np.uint64(i)]
    x = splat(chunk.z[np.uint64(j), np.uint64(row)]) if k == _EACH else load(chunk.z, (j, row))
    return x - _entry(tiles.centers, tile, j, k)


@inline
def _whiten(
    tiles: Tiles, tile: int, plan: np.ndarray, chunk: Chunk, row: int, known: int, k: int
) -> Lanes:
    """Sets `whitened` to u = L⁻¹ (x - Qx), two entries at a time, and returns |u|²."""
    distance = splat(0.0)
    if tiles.diagonal:
        for i in range(known):
            u = _offset(tiles, tile, chunk, i, row, k) * _entry(plan, i, 0, k)
            distance += u * u
        return distance
    for i in range(0, known, 2):
        other = min(i + 1, known - 1)
        u, v = _offset(tiles, tile, chunk, i, row, k), _offset(tiles, tile, chunk, other, row, k)
        for j in range(i):
            earlier = load(chunk.whitened, j)
            u -= earlier * _entry(plan, i, j + 1, k)
            v -= earlier * _entry(plan, other, j + 1, k)
        u *= _entry(plan, i, 0, k)
        store(chunk.whitened, i, u)
        distance += u * u
        if other > i:
            v = (v - u * _entry(plan, other, i + 1, k)) * _entry(plan, other, 0, k)
            store(chunk.whitened, other, v)
            distance += v * v
    return distance


@inline
def _regress(
    tiles: Tiles, tile: int, plan: np.ndarray, chunk: Chunk, i: int, known: int, k: int
) -> Lanes:
    """Qy + Σyx L⁻ᵀ u, in the i-th number."""
    mean = _entry(tiles.centers, tile, chunk.order[i], k)
    for j in range(0 if tiles.diagonal else known):
        mean += load(chunk.whitened, j) * _entry(plan, i, j + 1, k)
    return mean


@inline
def _label_distance(tiles: Tiles, tile: int, chunk: Chunk, row: int, k: int) -> float:
    """-2 log p(known labels | component k)."""
    distance = 0.0
    for c in range(len(tiles.levels)):
        label = chunk.z[len(chunk.order) + c, np.uint64(row)]
        if not np.isnan(label):
            distance += tiles.labels[1, np.uint64(tiles.label_starts[tile, c, k] + int(label))]
    return distance


@inline
def _score_rows(
    tiles: Tiles,
    tile: int,
    plan: np.ndarray,
    chunk: Chunk,
    row: int,
    stop: int,
    counts: tuple[int, int],
    logits: np.ndarray,
    means: np.ndarray,
    nearest: np.ndarray,
) -> None:
    (known, count), spare, least = counts, len(chunk.order), splat(np.inf)
    for k in range(tiles.sizes[tile]):
        distance = _whiten(tiles, tile, plan, chunk, row, known, k)
        if len(tiles.levels):
            for lane in range(min(stop - row, LANES)):
                chunk.whitened[spare, lane] = _label_distance(tiles, tile, chunk, row + lane, k)
            distance += load(chunk.whitened, spare)
        for i in range(known, count):
            mean = _regress(tiles, tile, plan, chunk, i, known, k)
            store(means, (k, chunk.slots[chunk.order[i]], row), mean)
        store(logits, (k, row), plan[spare, 0, k] - distance * 0.5)
        least = minimum(least, distance)
    store(nearest, row, least)


@inline
def _score_row(
    tiles: Tiles,
    tile: int,
    plan: np.ndarray,
    chunk: Chunk,
    row: int,
    counts: tuple[int, int],
    by_precision: bool,
    logits: np.ndarray,
    means: np.ndarray,
    nearest: np.ndarray,
) -> None:
    (known, count), spare, least = counts, len(chunk.order), np.inf
    if by_precision:
        store(chunk.whitened, spare, _pull_on_gaps(tiles, tile, plan, chunk, row, known))
    else:
        store(chunk.whitened, spare, _whiten(tiles, tile, plan, chunk, row, known, _EACH))
    for k in range(tiles.sizes[tile]):
        distance = chunk.whitened[spare, k] + _label_distance(tiles, tile, chunk, row, k)
        logits[k, np.uint64(row)], least = plan[spare, 0, k] - distance * 0.5, min(least, distance)
    nearest[row] = least
    for i in range(known, count):
        if by_precision:
            mean = load(tiles.centers, (tile, chunk.order[i])) + load(plan, (i, 1))
        else:
            mean = _regress(tiles, tile, plan, chunk, i, known, _EACH)
        store(chunk.whitened, spare, mean)
        slot = np.uint64(chunk.slots[chunk.order[i]])
        for k in range(tiles.sizes[tile]):
            means[k, slot, np.uint64(row)] = chunk.whitened[spare, k]


@inline
def _invert_gaps(
    tiles: Tiles, tile: int, chunk: Chunk, known: int, count: int, plan: np.ndarray
) -> None:
    """`factor`'s widths and heights from P = Σ⁻¹, at a cost that grows only with the gaps y.

    Σyy - Σyx Σxx⁻¹ Σxy = Pyy⁻¹,  |Σxx| = |Σ| |Pyy|
    """
    order, numbers = chunk.order, len(chunk.order)
    log_determinant = load(tiles.precisions, (tile, numbers, 0)) + known * LOG_2PI
    for i in range(known, numbers):
        for j in range(known, i + 1):
            store(plan, (i, j + 1), load(tiles.precisions, (tile, order[i], order[j])))
    log_determinant += invert(plan, known, numbers, 1, chunk.whitened)
    for i in range(known, count):
        store(plan, (i, 0), load(plan, (i, i + 1)) * tiles.limits[known, order[i]])
    store(plan, (numbers, 0), _log_height(tiles, tile, log_determinant))


@inline
def _pull_on_gaps(
    tiles: Tiles, tile: int, plan: np.ndarray, chunk: Chunk, row: int, known: int
) -> Lanes:
    """With r = x - Qx and t = Pyx r, sets plan[y, 1] = -Pyy⁻¹ t, the shift of y's mean.

    Returns rᵀ Σxx⁻¹ r = rᵀ Pxx r - tᵀ Pyy⁻¹ t.
    """
    order, numbers, distance, r = chunk.order, len(chunk.order), splat(0.0), splat(0.0)
    for i in range(numbers):
        pull = splat(0.0)
        for j in range(min(i, known)):
            pull += load(tiles.precisions, (tile, order[i], order[j])) * load(chunk.whitened, j)
        if i < known:
            r = _offset(tiles, tile, chunk, i, row, _EACH)
            distance += r * (pull * 2.0 + r * load(tiles.precisions, (tile, order[i], order[i])))
        store(chunk.whitened, i, r if i < known else pull)
    for i in range(known, numbers):
        shift = splat(0.0)
        for j in range(known, numbers):
            shift -= load(plan, (max(i, j), min(i, j) + 1)) * load(chunk.whitened, j)
        store(plan, (i, 1), shift)
        distance += shift * load(chunk.whitened, i)
    return maximum(distance, 0.0)
