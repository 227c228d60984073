"""The distribution around a refined number's mean."""

from dataclasses import dataclass, replace

import numpy as np

from lbfnn.numerics import em
from lbfnn.numerics.auto.calibration import calibrating_factor
from lbfnn.numerics.compiling import kernel
from lbfnn.numerics.elementary import padded
from lbfnn.numerics.lanes import LANES, load, maximum, minimum, splat, store
from lbfnn.numerics.marginals import Marginals
from lbfnn.numerics.mixture import Mixture
from lbfnn.numerics.network import Layout, require, require_array
from lbfnn.numerics.recall import clipped_moments

# Clues to an answer's error: the logarithms of the committee's variance, of how densely stored rows
# surround the row, and of the blended parts' disagreement; and the answer's own height.
_VARIANCE, _CROWDING, _DISCORD, _HEIGHT = range(CLUES := 4)
_DIRECTIONS = np.array([1, -1, 1, 0])  # in which each can move the error
_NORMAL = np.array([[1.0], [0.0], [1.0]])
_RIDGE = 10.0
_LEAST_SPREAD = 1e-5


@dataclass(frozen=True)
class Noise:
    """A fixed shape, stretched by exp(log_spread + slopes · clues), and clipped to the bounds."""

    log_spread: float
    slopes: np.ndarray
    """(3, CLUES): the slopes, and the least and greatest clues that were seen."""
    shape: np.ndarray
    """(3, K): weights, means and variances of normals whose overall mean is 0."""

    def spread(self, clues: np.ndarray) -> np.ndarray:
        """Where rows are sparser than around any held-out row, the committee's doubt adds in."""
        usual = np.exp(
            self.log_spread + (clues.clip(*self.slopes[1:]) * self.slopes[0]).sum(axis=1)
        )
        novelty = 1 - np.exp(np.minimum(clues[:, _CROWDING] - self.slopes[1, _CROWDING], 0) / 4)
        return np.hypot(
            usual, novelty * np.exp(np.maximum(clues[:, _VARIANCE], clues[:, _DISCORD]) / 2)
        )

    def around(self, mean: np.ndarray, clues: np.ndarray, bounds: tuple[float, float]) -> "Placed":
        return Placed(mean, self.spread(clues), bounds, self.shape)

    def check(self) -> None:
        require_array(self.slopes, (3, CLUES), "slopes")
        require_array(self.shape, (3, None), "noise shapes")
        require((self.shape[::2] > 0).all() and np.isclose(self.shape[0].sum(), 1), "bad noise")


class Placed:
    """For each row, a stretched shape, moved until its mean after clipping is the wanted one."""

    def __init__(
        self,
        mean: np.ndarray,
        spread: np.ndarray,
        bounds: tuple[float, float],
        shape: np.ndarray = _NORMAL,
    ) -> None:
        self._spread, self._bounds, self._shape = spread[:, None], bounds, shape
        found = _place(mean.copy(), spread.copy(), shape, *bounds)
        self._place, self.mean, self.variance = found[:, : len(mean)]

    def marginals(self) -> Marginals:
        weights, means, variances = self._shape
        return Marginals(
            np.tile(weights, (len(self.mean), 1)),
            self._place[:, None] + self._spread * means,
            self._spread**2 * variances,
            *self._bounds,
        )


def fit_noise(
    mean: np.ndarray, clues: np.ndarray, actual: np.ndarray, bounds: tuple[float, float]
) -> Noise:
    """From held-out answers: how errors grow with the clues, their shape, and their spread."""
    errors = actual - mean
    low, high = np.quantile(clues, [0.005, 0.995], axis=0)
    log_spread, slopes = _regress(clues.clip(low, high), np.abs(errors) + _LEAST_SPREAD)
    noise = Noise(log_spread, np.array([slopes, low, high]), np.zeros((3, 0)))
    noise = replace(noise, shape=_shape(errors / noise.spread(clues)))

    def stretched(factor: float) -> Noise:
        return replace(noise, log_spread=log_spread + float(np.log(factor)) / 2)

    def coverage(factor: float) -> float:
        return stretched(factor).around(mean, clues, bounds).marginals().covers(actual, 0.9).mean()

    return stretched(calibrating_factor(coverage, len(actual), 0.9))


def _regress(clues: np.ndarray, sizes: np.ndarray) -> tuple[float, np.ndarray]:
    """Minimize Σ (size / s + log s) with log s linear in the clues, by Newton's method.

    A clue that points the wrong way is an accident of the folds, and is dropped.
    """
    mean, std = clues.mean(axis=0), np.maximum(clues.std(axis=0), 0.05)
    x = np.column_stack([np.ones(len(clues)), (clues - mean) / std])
    ridge, beta = np.diag([0] + [_RIDGE] * CLUES), np.append(np.log(sizes.mean()), np.zeros(CLUES))
    for step in range(16):
        ratio = sizes * np.exp(-x @ beta)
        curvature = (x.T * np.maximum(ratio, 1)) @ x + ridge
        beta += np.linalg.solve(curvature, x.T @ (ratio - 1) - ridge @ beta)
        if step >= 4:
            wrong = 1 + np.flatnonzero(beta[1:] * _DIRECTIONS < 0)
            x[:, wrong], beta[wrong] = 0, 0
    return float(beta[0] - (beta[1:] * mean / std).sum()), beta[1:] / std


def _shape(errors: np.ndarray) -> np.ndarray:
    """Three normals that start out nested, so that they become tails and skew, not new peaks."""
    variance = (errors**2).mean() + _LEAST_SPREAD
    recipe = em.Recipe(Layout(1, ()), np.full(1, 1e-3), prior=3 * variance, prior_rows=3)
    start = Mixture(
        weights=np.array([0.4, 0.5, 0.1]),
        centers=np.zeros((3, 1)),
        widths=variance * np.array([0.25, 1, 4]).reshape(3, 1, 1),
        levels=(),
        label_starts=np.zeros((3, 0), np.int64),
        label_chances=np.zeros(0),
    )
    found = em.improve(start, errors[:, None].copy(), recipe, rounds=8)[0]
    means = found.centers[:, 0]
    return np.array([found.weights, means - found.weights @ means, found.widths[:, 0, 0]])


@kernel
def _place(
    means: np.ndarray, spreads: np.ndarray, shape: np.ndarray, lower: float, upper: float
) -> np.ndarray:
    """Newton's method on the place.  Gives (3, padded(N)): places, clipped means and variances."""
    wanted, bounded = np.ones((2, padded(len(means)))), np.isfinite(lower) or np.isfinite(upper)
    for row in range(len(means)):
        wanted[0, row], wanted[1, row] = means[row], spreads[row]
    out = np.empty((3, wanted.shape[1]))
    for at in range(0, wanted.shape[1], LANES):
        spread = load(wanted, (1, at))
        room = minimum(spread * 0.003, (upper - lower) / 4)
        goal = minimum(maximum(load(wanted, (0, at)), room + lower), upper - room)
        place = goal
        for _ in range(9 if bounded else 1):
            gap, square, inside = splat(0.0), splat(0.0), splat(0.0)
            for k in range(shape.shape[1]):
                own = place + spread * shape[1, k], spread * spread * shape[2, k]
                mean, variance, share = clipped_moments(own[0], own[1], lower, upper)
                gap += (mean - goal) * shape[0, k]
                square += (variance + (mean - goal) * (mean - goal)) * shape[0, k]
                inside += share * shape[0, k]
            store(out, (0, at), place)
            store(out, (1, at), goal + gap)
            store(out, (2, at), maximum(square - gap * gap, 0.0))
            place -= gap / maximum(inside, 1e-6)
    return out
