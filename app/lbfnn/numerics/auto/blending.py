"""Weighs a refinement's parts on held-out rows, and says how much it gains on the committee."""

from dataclasses import dataclass, replace

import numpy as np

from lbfnn.numerics.auto.network import Auto, Refinement
from lbfnn.numerics.auto.noise import fit_noise
from lbfnn.numerics.mixture import Mixture
from lbfnn.numerics.network import Network, Recall, only
from lbfnn.numerics.scoring import pinball, squared_errors

_EVEN_BLEND = 10.0  # rows' worth of belief that the parts deserve equal weights
_SHAPE_ROWS = 200  # from each fold, to compare whole distributions on
_EVEN_LABEL_BLEND = np.array([0.5, 0, 0.5])


@dataclass(frozen=True)
class Trial:
    """Rows that neither the refinement nor the committee saw."""

    refinement: Refinement
    committee: Mixture
    rows: np.ndarray

    @property
    def actual(self) -> np.ndarray:
        return self.rows[:, self.refinement.column]

    @property
    def asked(self) -> np.ndarray:
        return only(self.rows, self.refinement.features.inputs)

    @property
    def points(self) -> np.ndarray:
        return self.refinement.features.points(self.rows)[0]

    def recall(self, network: Network, z: np.ndarray) -> Recall:
        return network.recall(z, np.array([self.refinement.column]))


def blend_numbers(trials: list[Trial]) -> tuple[Refinement, float]:
    bounds = trials[0].committee.limits(trials[0].refinement.column)
    found = map(np.concatenate, zip(*map(_number_answers, trials), strict=True))
    actual, parts, crowding, variance, compared, committee_loss = found
    errors = parts.clip(*bounds) - actual[:, None]
    own = replace(trials[0].refinement, blend=simplex_weights(errors))
    mean, clues = own.number(parts, crowding, variance, bounds[0])
    noise = fit_noise(mean, clues, actual, bounds)
    loss = pinball(noise.marginals(mean[compared], clues[compared], bounds), actual[compared])
    shape = (loss.mean() + 1e-4) / (committee_loss.mean() + 1e-4)
    error = np.sqrt(
        (np.mean((errors @ own.blend) ** 2) + 1e-7) / (np.mean(errors[:, 0] ** 2) + 1e-7)
    )
    # A slightly better mean must not cost a shape, such as two peaks, that only the committee has.
    better = error * shape**0.3 < 1 and (shape < 1.05 or error < 0.8)
    return replace(own, noise=noise), 1 - error if better else 0.0


def _number_answers(trial: Trial) -> tuple[np.ndarray, ...]:
    own, asked, actual = trial.refinement, trial.asked, trial.actual
    recall, compared = trial.recall(trial.committee, asked), np.arange(len(asked)) < _SHAPE_ROWS
    loss = pinball(trial.committee.marginals(asked[compared], own.column), actual[compared])
    parts, crowding = own.number_parts(trial.points, recall.mean[:, 0])
    return actual, parts, crowding, recall.variance[:, 0], compared, loss


def simplex_weights(errors: np.ndarray) -> np.ndarray:
    """The shares, none negative, whose blend has the least squared error.  errors: (N, parts)."""
    gram, count = errors.T @ errors, errors.shape[1]
    ridge = gram.diagonal().min() * _EVEN_BLEND / len(errors) + 1e-12 * gram.trace() + 1e-100
    gram += ridge * np.eye(count)
    best, least = np.ones(count) / count, np.inf
    for subset in range(1, 2**count):  # the parts are few
        used = [part for part in range(count) if subset >> part & 1]
        weights = np.zeros(count)
        weights[used] = np.linalg.solve(gram[np.ix_(used, used)], np.ones(len(used)))
        weights /= weights.sum()
        if weights.min() >= 0 and weights @ gram @ weights < least:
            best, least = weights, weights @ gram @ weights
    return best


def blend_labels(trials: list[Trial]) -> tuple[Refinement, float]:
    """Newton's method on the log loss, with a ridge toward an even blend."""
    parts = np.concatenate(
        [t.refinement.label_parts(t.points, t.recall(t.committee, t.asked).mean) for t in trials]
    )
    truth = np.concatenate([trial.actual for trial in trials])[:, None] == np.arange(parts.shape[1])
    own = replace(trials[0].refinement, blend=_EVEN_LABEL_BLEND)
    for _ in range(20):
        chances = own.labels(parts)
        gaps = parts - (chances[:, :, None] * parts).sum(axis=1, keepdims=True)
        curvature = np.einsum("nl,nli,nlj->ij", chances, gaps, gaps) + np.eye(3)
        step = np.linalg.solve(curvature, gaps[truth].sum(axis=0) - own.blend + _EVEN_LABEL_BLEND)
        own = replace(own, blend=own.blend + step / max(1, 2 * np.abs(step).max()))
    return own, 1 - np.exp(
        parts[truth][:, 0].mean() - np.log(own.labels(parts)[truth] + 1e-4).mean()
    )


def beats_more_knowledge(trials: list[Trial]) -> bool:
    """Whether it does better from its inputs than the committee does from every other column."""
    lead = 0.0
    for trial in trials:
        own, others = trial.refinement, trial.rows.copy()
        others[:, own.column] = np.nan
        ours = trial.recall(Auto(trial.committee, (own,)), trial.asked)
        for sign, recall in ((1, trial.recall(trial.committee, others)), (-1, ours)):
            lead += sign * squared_errors(recall.mean, trial.actual, own.noise is None).sum()
    return bool(lead > 0)
