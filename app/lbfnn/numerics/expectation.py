"""The E step: one pass over the rows that sums what each component needs. No N x K array exists."""

from typing import NamedTuple

import numpy as np

from lbfnn.numerics.compiling import inline, kernel
from lbfnn.numerics.conditioning import (
    Chunk,
    Tiles,
    arrange,
    chunk_size,
    factor,
    fill_chunk,
    new_chunk,
    new_plans,
    score,
)
from lbfnn.numerics.elementary import exp, log, padded, scratch
from lbfnn.numerics.lanes import LANES, load, maximum, splat, store, total, where_less

_NEGLIGIBLE = 1e-15


class Sums(NamedTuple):
    """Sums over rows, weighted by responsibility r, of d = E[numbers] - the component's centre."""

    log_likelihood: np.ndarray  # (1,)
    mass: np.ndarray  # (K,): Σ r
    first: np.ndarray  # (K, D): Σ r d
    second: np.ndarray  # (K, D, D) lower triangles, or (K, D, 1): Σ r (d dᵀ + Cov[numbers])
    labels: np.ndarray  # like the mixture's label_chances: Σ r, by known label


@kernel
def _responsibilities(shares: np.ndarray, start: int, stop: int, densities: np.ndarray) -> None:
    """Turn the logits shares[:, start:stop] into responsibilities, and note each log density."""
    for row in range(start, stop, LANES):
        top, mass = splat(-np.inf), splat(0.0)
        for k in range(len(shares)):
            top = maximum(top, load(shares, (k, row)))
        for k in range(len(shares)):
            weight = exp(load(shares, (k, row)) - top)
            store(shares, (k, row), weight)
            mass += weight
        store(densities, row, top + log(mass))
        mass = 1.0 / mass
        for k in range(len(shares)):
            store(shares, (k, row), load(shares, (k, row)) * mass)


@kernel
def _add_uncertainty(
    tiles: Tiles,
    plans: np.ndarray,
    chunk: Chunk,
    run: int,
    known: int,
    shares: np.ndarray,
    unknown: np.ndarray,
) -> None:
    """unknown += Σ r Cov[unknown numbers | known ones], over one run, laid out like widths."""
    order, masses = chunk.order, chunk.whitened[0]
    for tile in range(len(plans)):
        store(masses, 0, splat(0.0))
        for k in range(tiles.sizes[tile]):
            for row in range(chunk.runs[run], chunk.runs[run + 1]):
                masses[k] += shares[tile * LANES + k, row]
        mass = load(masses, 0)
        for i in range(known, len(order)):
            for j in range(i if tiles.diagonal else known, i + 1):
                place = (tile, order[i], 0 if tiles.diagonal else order[j])
                left = load(plans, (tile, i, 0 if i == j else j + 1))
                store(unknown, place, load(unknown, place) + mass * left)


@inline
def _add_products(
    weighted: np.ndarray, gaps: np.ndarray, length: int, i: int, second: np.ndarray
) -> None:
    """second[i, j] += weighted[i] · gaps[j] for j <= i, three at a time to save loads."""
    for j in range(0, i + 1, 3):
        a, b, c = splat(0.0), splat(0.0), splat(0.0)
        for row in range(0, length, LANES):
            own = load(weighted, (i, row))
            a += own * load(gaps, (j, row))
            b += own * load(gaps, (min(j + 1, i), row))
            c += own * load(gaps, (min(j + 2, i), row))
        second[i, j] += total(a)
        if j + 1 <= i:
            second[i, j + 1] += total(b)
        if j + 2 <= i:
            second[i, j + 2] += total(c)


@kernel
def _add_moments(
    tiles: Tiles,
    z: np.ndarray,
    rows: int,
    shares: np.ndarray,
    fills: np.ndarray,
    gappy: bool,
    work: np.ndarray,
    sums: Sums,
) -> None:
    """Add a chunk's rows to `sums`, passing over those that a component has no part in."""
    numbers, weighted, gaps = tiles.centers.shape[1], work[0], work[1]
    for k in range(len(shares)):
        tile, lane, length = k // LANES, k % LANES, 0
        store(shares, (k, rows), splat(0.0))
        for row in range(0, rows, LANES):
            share = load(shares, (k, row))
            mass = total(share)
            if mass < _NEGLIGIBLE:
                continue
            sums.mass[k] += mass
            for j in range(numbers):
                value = load(z, (j, row))
                if gappy:
                    value = where_less(value, np.inf, value, load(fills, (k, j, row)))
                gap = value - tiles.centers[tile, j, lane]
                store(gaps, (j, length), gap)
                store(weighted, (j, length), gap * share)
            length += LANES
        for i in range(numbers if length else 0):
            first, square = splat(0.0), splat(0.0)
            for row in range(0, length, LANES):
                first += load(weighted, (i, row))
                if tiles.diagonal:
                    square += load(weighted, (i, row)) * load(gaps, (i, row))
            sums.first[k, i] += total(first)
            if tiles.diagonal:
                sums.second[k, i, 0] += total(square)
            else:
                _add_products(weighted, gaps, length, i, sums.second[k])
        for c in range(len(tiles.levels) if length else 0):
            start = tiles.label_starts[tile, c, lane]
            for row in range(rows):
                if not np.isnan(z[numbers + c, row]):
                    sums.labels[start + int(z[numbers + c, row])] += shares[k, row]


@kernel
def expect(tiles: Tiles, z: np.ndarray, rows: np.ndarray) -> Sums:
    """The sums of `z[rows]` under a single mixture. Unknown cells are integrated out."""
    count, (_, numbers, across, _) = tiles.sizes.sum(), tiles.widths.shape
    sums = Sums(
        np.zeros(1),
        np.zeros(count),
        np.zeros((count, numbers)),
        np.zeros((count, numbers, across)),
        np.zeros(tiles.labels.shape[1]),
    )
    size = min(max(chunk_size(tiles, len(rows)), 8 * LANES), padded(len(rows)))
    length, everything = size + LANES, np.arange(numbers)
    chunk, plans = new_chunk(numbers, z.shape[1], size), new_plans(tiles, len(tiles.sizes))
    shares = scratch(count * length).reshape(count, length)
    fills = scratch(count * numbers * length).reshape(count, numbers, length)
    work = scratch(2 * numbers * length).reshape(2, numbers, length)
    densities, unknown = scratch(length), np.zeros(tiles.widths.shape)
    complete = False  # whether `plans` are for rows that know every number
    for start in range(0, len(rows), size):
        batch, gappy = rows[start : start + size], False
        for run in range(fill_chunk(chunk, z, batch)):
            known, _ = arrange(chunk, chunk.runs[run], everything)
            for tile in range(len(plans)):
                if not (complete and known == numbers):
                    factor(tiles, tile, chunk.order, known, numbers, plans[tile])
                own, own_fills = shares[tile * LANES :], fills[tile * LANES :]
                score(
                    tiles, tile, plans[tile], chunk, run, known, numbers, own, own_fills, densities
                )
            _responsibilities(shares, chunk.runs[run], chunk.runs[run + 1], densities)
            for row in range(chunk.runs[run], chunk.runs[run + 1]):
                sums.log_likelihood[0] += densities[row]
            complete = known == numbers
            if not complete:
                gappy = True
                _add_uncertainty(tiles, plans, chunk, run, known, shares, unknown)
        _add_moments(tiles, chunk.z, len(batch), shares, fills, gappy, work, sums)
    for k in range(count):
        for i in range(numbers):
            for j in range(across):
                sums.second[k, i, j] += unknown[k // LANES, i, j, k % LANES]
    return sums
