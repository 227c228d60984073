"""The basis function that is put on every stored row, and the likelihood of its widths.

    k(a, b) = broad / (1 + Σ_j p_j g_j) + narrow exp(-sqrt(Σ_j q_j g_j))

g_j is (a_j - b_j)² for a number, and 0 or 1 for a category. A shape is the vector of p, q, broad,
narrow and the noise variance. The broad part follows the trend, and the narrow part the detail.
"""

import numpy as np

from lbfnn.numerics.auto.lbfgs import advance, new_search
from lbfnn.numerics.compiling import inline, kernel
from lbfnn.numerics.elementary import exp, scratch
from lbfnn.numerics.inversion import invert
from lbfnn.numerics.lanes import LANES, Lanes, load, minimum, splat, sqrt, store, total

LEAST_NOISE = 1e-6


@inline
def gap(a: Lanes, b: Lanes, category: bool) -> Lanes:
    square = (a - b) * (a - b)
    return minimum(square, 1.0) if category else square


@inline
def heights(far: Lanes, near: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """The broad and narrow parts at Σ p g and Σ q g, before their amplitudes, and sqrt(Σ q g)."""
    distance = sqrt(near)
    return 1.0 / (far + 1.0), exp(0.0 - distance), distance


@kernel
def metric(shape: np.ndarray) -> np.ndarray:
    """Weights on the columns' g that say which rows are neighbours."""
    width = (len(shape) - 3) // 2
    broad, narrow = shape[2 * width], shape[2 * width + 1]
    out = np.empty(width)
    for j in range(width):
        out[j] = broad * shape[j] + narrow * shape[width + j]
    return out


@kernel
def squared_distances(
    shape: np.ndarray, numbers: int, columns: np.ndarray, u: np.ndarray
) -> np.ndarray:
    """By `metric`, from the rows of u: (N, width) to those of columns: (width, M) -> (N, M)."""
    weights, out = metric(shape), np.empty((len(u), columns.shape[1]))
    for row in range(len(u)):
        for at in range(0, columns.shape[1], LANES):
            distance = splat(0.0)
            for j in range(len(weights)):
                distance += gap(load(columns, (j, at)), u[row, j], j >= numbers) * weights[j]
            store(out, (row, at), distance)
    return out


@kernel
def _fill(shape: np.ndarray, numbers: int, points: np.ndarray, room: np.ndarray) -> None:
    """room[0] = each block's covariance matrix; room[1:4] = `heights`. Lower triangles only."""
    size, width = points.shape[:2]
    broad, narrow, noise = shape[2 * width], shape[2 * width + 1], shape[2 * width + 2]
    for a in range(size):
        for b in range(a):
            far, near = splat(0.0), splat(0.0)
            for j in range(width):
                g = gap(load(points, (a, j)), load(points, (b, j)), j >= numbers)
                far, near = far + g * shape[j], near + g * shape[width + j]
            wide, sharp, distance = heights(far, near)
            store(room, (0, a, b), wide * broad + sharp * narrow)
            store(room, (1, a, b), wide)
            store(room, (2, a, b), sharp)
            store(room, (3, a, b), distance)
        store(room, (0, a, a), splat((broad + narrow) * (1 + 1e-9) + noise + LEAST_NOISE))


@kernel
def block_loss(
    shape: np.ndarray,
    numbers: int,
    points: np.ndarray,
    y: np.ndarray,
    room: np.ndarray,
    gradient: np.ndarray,
) -> float:
    """The negative log likelihood of a block of rows in each lane, as Gaussian processes.

    points: (B, width, LANES), y: (B, outputs, LANES). Adds its gradient by log(shape):
        loss = (y · α + log|K|) / 2,  α = K⁻¹ y,  d loss = Σ (K⁻¹ - α αᵀ) ⊙ dK / 2
    """
    (size, width, _), outputs = points.shape, y.shape[1]
    broad, narrow = shape[2 * width], shape[2 * width + 1]
    alphas = scratch(outputs * size * LANES).reshape(outputs, size, LANES)
    sums = scratch(len(shape) * LANES).reshape(len(shape), LANES)
    sums.fill(0.0)
    _fill(shape, numbers, points, room)
    log_determinant, fit = total(invert(room[0], 0, size, 0, alphas[0])), splat(0.0)
    for o in range(outputs):
        for a in range(size):
            alpha = splat(0.0)
            for b in range(size):
                alpha += load(room, (0, max(a, b), min(a, b))) * load(y, (b, o))
            store(alphas, (o, a), alpha)
            fit += alpha * load(y, (a, o))
    by_broad, by_narrow, by_noise = splat(0.0), splat(0.0), splat(0.0)
    for a in range(size):
        for b in range(a + 1):
            weight = load(room, (0, a, b)) * outputs
            for o in range(outputs):
                weight -= load(alphas, (o, a)) * load(alphas, (o, b))
            if a == b:
                by_noise += weight * 0.5
                continue
            wide, sharp = weight * load(room, (1, a, b)), weight * load(room, (2, a, b))
            by_broad, by_narrow = by_broad + wide, by_narrow + sharp
            by_far = wide * load(room, (1, a, b)) * -broad
            by_near = sharp * (-narrow / 2) / (load(room, (3, a, b)) + 1e-12)
            for j in range(width):
                g = gap(load(points, (a, j)), load(points, (b, j)), j >= numbers)
                store(sums, j, load(sums, j) + g * by_far)
                store(sums, width + j, load(sums, width + j) + g * by_near)
    store(sums, 2 * width, by_broad + by_noise)
    store(sums, 2 * width + 1, by_narrow + by_noise)
    store(sums, 2 * width + 2, by_noise)
    for i in range(len(shape)):
        gradient[i] += total(load(sums, i)) * shape[i]
    return (total(fit) + outputs * log_determinant) / 2


@kernel
def search_shape(
    logs: np.ndarray,
    prior: np.ndarray,
    stiffness: np.ndarray,
    numbers: int,
    points: np.ndarray,
    y: np.ndarray,
    steps: int,
) -> None:
    """Improve the logarithms of a shape in place, on several sets of blocks: (sets, B, ., LANES).

    The loss has (logs - prior)ᵀ stiffness (logs - prior) / 2 added to it.
    """
    size = points.shape[1]
    room = scratch(4 * size * (size | 1) * LANES).reshape(4, size, size | 1, LANES)
    search, gradient, shape = new_search(len(logs)), np.empty(len(logs)), np.empty(len(logs))
    for step in range(steps):
        loss = 0.0
        for i in range(len(logs)):
            shape[i], gradient[i] = np.exp(logs[i]), 0.0
            for j in range(len(logs)):
                gradient[i] += stiffness[i, j] * (logs[j] - prior[j])
            loss += gradient[i] * (logs[i] - prior[i]) / 2 if abs(logs[i]) < 25 else np.inf
        for block in range(len(points)):
            loss += block_loss(shape, numbers, points[block], y[block], room, gradient)
        advance(search, logs, loss, gradient, step == steps - 1)
