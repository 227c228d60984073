"""Finds the widths of a `grnn`, by the error of rows answered from the other rows.

A setting θ has an entry for each column: log σ for a number, and for a category the logit of its
smoothing λ, the chance that a centre's label is swapped for one drawn from the whole column.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

from lbfnn.numerics import leave_one_out as loo
from lbfnn.numerics.descent import descend
from lbfnn.numerics.lanes import LANES
from lbfnn.numerics.threads import in_parallel

_FIRST_TRIES = np.log([1, 1 / 3, 1 / 9, 1 / 40, 3])
_NARROWEST, _WIDEST = np.log(1e-4), np.log(8)  # in standard deviations
_LOGITS = (-12.0, 6.0)
# Shares of a column's variance below which its squared error is not worth chasing. Columns that
# nobody named get a high one, or those that can be made exact would narrow every width.
_GOOD_ENOUGH = {True: 1e-4, False: 0.1}
_STRETCHES = 1.6 ** np.arange(-7.0, 2)  # of a column's error, tried as the width of its answers


class Question(NamedTuple):
    target: int
    inputs: np.ndarray
    asked: np.ndarray
    """(vectors, width + 1, LANES): the scored rows, and their groups."""
    actual: np.ndarray
    weight: float = 1.0
    named: bool = False


@dataclass(frozen=True)
class Rows:
    """The rows of a search, in random order."""

    z: np.ndarray
    groups: np.ndarray
    centers: np.ndarray
    """(N, numbers), with gaps filled."""
    doubts: np.ndarray
    """(N, numbers): the variance of each filled gap."""
    variances: np.ndarray
    """(numbers,): of the whole columns."""
    frequencies: Sequence[np.ndarray]
    """Of each category's labels."""
    tick: Callable[[], None]

    def question(
        self, target: int, inputs: Sequence[int], count: int, weight: float = 1
    ) -> Question:
        """`target` from `inputs`, in the first `count` rows that know it."""
        rows = np.flatnonzero(~np.isnan(self.z[:, target]))[:count]
        lanes = np.resize(rows, (-(-len(rows) // LANES), LANES))
        asked = np.concatenate([self.z[lanes], self.groups[lanes, None]], axis=2).mT.copy()
        return Question(target, np.array(inputs, np.int64), asked, self.z[rows, target])

    def kernels(self, theta: np.ndarray) -> loo.Kernels:
        numbers = len(self.variances)
        cells, own = np.empty((*self.z.shape, 5)), np.exp(2 * theta[:numbers])
        steep = 1 / (own + self.doubts)
        parts = [self.centers, steep, -np.log(steep), -2 * own * steep * steep, 2 * own * steep]
        for at, part in enumerate(parts):
            cells[:, :numbers, at] = part
        for j, shares in enumerate(self.frequencies, numbers):
            labels = np.nan_to_num(self.z[:, j], nan=-1).astype(np.int64)
            cells[:, j] = _label_cells(shares, expit(theta[j]))[labels]
        caps = np.where(np.arange(len(theta)) < numbers, np.inf, 1)
        return loo.Kernels(cells, caps, self.groups.astype(float))

    def run(self, kernel: Any, kernels: loo.Kernels, question: Question, option: Any) -> np.ndarray:
        """A kernel of `leave_one_out`, over all of a question's rows."""

        def one(asked: np.ndarray) -> np.ndarray:
            return kernel(kernels, question.inputs, question.target, asked, option)

        self.tick()
        return np.hstack(in_parallel(one, question.asked))[:, : len(question.actual)]

    def loss(
        self, theta: np.ndarray, questions: Sequence[Question], slopes: bool = True
    ) -> tuple[float, np.ndarray]:
        """The weighted sum of the questions' losses, and its gradient."""
        kernels = self.kernels(theta)
        found = in_parallel(
            lambda question: self._loss(theta, kernels, question, slopes), questions
        )
        weights = np.array([question.weight for question in questions])
        return weights @ [loss for loss, _ in found], weights @ [gradient for _, gradient in found]

    def _loss(
        self, theta: np.ndarray, kernels: loo.Kernels, question: Question, slopes: bool
    ) -> tuple[float, np.ndarray]:
        """log(mean squared error) or, on the same scale, twice a category's log loss."""
        sums, gradient = (
            self.run(loo.weighted_means, kernels, question, slopes),
            np.zeros(len(theta)),
        )
        mean, target, numbers = sums[0], question.target, len(self.variances)
        if target < numbers:
            floor = _GOOD_ENOUGH[question.named] * self.variances[target]
            error = np.mean((mean - question.actual) ** 2) + floor
            loss, pull = np.log(error), 2 * (mean - question.actual) / error
        else:
            usual = self.frequencies[target - numbers][question.actual.astype(np.int64)]
            mean_known = mean + usual * np.isnan(self.z[:, target]).mean()
            swap = expit(theta[target])
            chance = mean_known + swap * (usual - mean_known)
            loss, pull = -2 * np.log(chance).mean(), -2 * (1 - swap) / chance
            gradient[target] = np.mean(pull * swap * (usual - mean_known))
        gradient[question.inputs] = (mean * sums[1::2] - sums[2::2]) @ pull / (2 * len(mean))
        return float(loss), gradient

    def answer_factor(self, kernels: loo.Kernels, question: Question) -> float:
        """The factor on a number's σ² that suits it as the spread around each centre's answer.

        It is the likeliest, or more if the 90% intervals would then hold too few rows.
        """
        if not len(question.actual):
            return 1.0
        target, mean = question.target, self.run(loo.weighted_means, kernels, question, False)[0]
        error = np.sqrt(np.mean((mean - question.actual) ** 2) + 1e-8 * self.variances[target])
        stretches = _STRETCHES * error * np.sqrt(kernels.cells[:, target, loo.STEEPNESS].max())
        found = self.run(loo.weighted_normals, kernels, question, stretches)
        fits = np.log(found[1::2] * error + 0.01).sum(axis=1)  # a few outliers must not decide
        likeliest = np.average(np.log(stretches), weights=np.exp(fits - fits.max()))
        covered = np.maximum.accumulate((np.abs(found[::2] - 0.5) <= 0.45).mean(axis=1))
        enough = np.interp(0.9, covered + 1e-9 * np.arange(len(covered)), np.log(stretches))
        # The factor also falls on the variance of filled gaps, which must not swamp the answer.
        most = 1 + 0.25 * error**2 / max(self.doubts[:, target].mean(), 1e-100 * error**2)
        return min(np.exp(2 * max(likeliest, enough)), most)


def _label_cells(shares: np.ndarray, swap: float) -> np.ndarray:
    """A category's kernel by the centre's label, and last for a centre with none: (labels + 1, 5).

    Relative to the asked label's frequency f, it is λ + (1 - λ) / f if they agree, and else λ.
    """
    same = swap + (1 - swap) / shares
    base, base_slope = -2 * np.log(same), -2 * (1 - 1 / shares) * swap * (1 - swap) / same
    steepness, steepness_slope = -2 * np.log(swap) - base, -2 * (1 - swap) - base_slope
    known = np.stack([np.arange(len(shares)), steepness, base, steepness_slope, base_slope], axis=1)
    return np.vstack([known, [-1, 0, 0, 0, 0]])


def search(
    rows: Rows, questions: Sequence[Question], start: np.ndarray, ties: np.ndarray
) -> np.ndarray:
    """The θ = start + ties @ moves with the least loss.  ties: (width, moves), of 0 and 1."""
    numbers, numeric = len(rows.variances), np.arange(len(start)) < len(rows.variances)
    if not (ties.size and questions):
        return start
    spreads = np.log(rows.variances) / 2
    limits = np.tile(_LOGITS, (len(start), 1))
    limits[:numbers] = spreads[:, None] + [_NARROWEST, _WIDEST]
    room = [(limits - start[:, None])[tied == 1] for tied in ties.T]
    bounds = np.array([(own[:, 0].min(), own[:, 1].max()) for own in room])
    # With few rows to score, a weak prior keeps the widths from following their noise.
    pull = 0.5 / min(len(rows.z), sum(len(question.actual) for question in questions))
    together = 1.0 * (numeric @ ties > 0)
    tries = _FIRST_TRIES if together.any() else _FIRST_TRIES[:1]
    losses = [rows.loss(start + ties @ together * t, questions, False)[0] for t in tries]

    def settle(first: np.ndarray) -> tuple[float, np.ndarray]:
        def objective(moves: np.ndarray) -> tuple[float, np.ndarray]:
            loss, gradient = rows.loss(start + ties @ moves, questions)
            drift = moves - first
            return loss + pull * drift @ drift, gradient @ ties + 2 * pull * drift

        moves = descend(objective, first, steps=25, tolerance=3e-4, bounds=bounds)
        return round(rows.loss(start + ties @ moves, questions, False)[0], 4), moves

    # Very narrow widths can win the first tries and yet be a plateau, so a wide start runs too.
    best = tries[np.argmin(losses + pull * tries**2)]
    firsts = [0, best] if best < 0 else [best]
    return start + ties @ min((settle(together * t) for t in firsts), key=lambda end: end[0])[1]
