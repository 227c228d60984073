"""The measures of error, and the peers' scores by them."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from benchmarks.accuracy import peers
from benchmarks.accuracy.data import Case, Split
from benchmarks.accuracy.peers import LEVELS, Run

Answers = Sequence[np.ndarray]
"""One array for each split, with a row for each held-out row."""
Measure = Callable[[Sequence[Split], str, Answers], float]
Peer = Callable[[Split, str], dict[str, Run]]


class Score(NamedTuple):
    error: float
    seconds: float
    """CPU time of the fits for one split."""


def rmse(splits: Sequence[Split], column: str, means: Answers) -> float:
    truth, answers = _pooled(splits, column, means)
    return float(np.sqrt(np.mean((truth - answers) ** 2)))


def pinball(splits: Sequence[Split], column: str, quantiles: Answers) -> float:
    """The mean over rows and LEVELS q of max(q r, (q - 1) r), where r = truth - quantile."""
    truth, answers = _pooled(splits, column, quantiles)
    residuals, levels = truth[:, None] - answers, np.array(LEVELS)
    return float(np.maximum(levels * residuals, (levels - 1) * residuals).mean())


def coverage(splits: Sequence[Split], column: str, quantiles: Answers) -> float:
    truth, answers = _pooled(splits, column, quantiles)
    return float(np.mean((answers[:, 0] <= truth) & (truth <= answers[:, 1])))


def log_loss(splits: Sequence[Split], column: str, probabilities: Answers) -> float:
    chances = []
    for split, answers in zip(splits, probabilities, strict=True):
        is_true = split.truth(column)[:, None] == np.array(peers.labels(split.train[column]))
        chances.append(answers[is_true])
    return float(-np.log(np.maximum(np.concatenate(chances), 1e-15)).mean())


def imputation_error(case: Case, filled: np.ndarray) -> float:
    """The mean RMSE/std of the blanked cells. filled: (rows, case.numbers)."""
    truth = case.frame[case.numbers].to_numpy()
    scored = np.isnan(case.blanked()[case.numbers].to_numpy()) & ~np.isnan(truth)
    errors = np.sqrt(np.mean((filled - truth) ** 2, axis=0, where=scored))
    return float(np.mean(errors / np.nanstd(truth, axis=0)))


def peer_scores(
    splits: Sequence[Split], column: str, peer: Peer = peers.means, measure: Measure = rmse
) -> dict[str, Score]:
    """A column's score under each of a peer's settings. By default, each ensemble's RMSE."""
    runs = [peer(split, column) for split in splits]
    return {
        name: Score(
            measure(splits, column, [run[name].values for run in runs]),
            float(np.mean([run[name].seconds for run in runs])),
        )
        for name in runs[0]
        if all(name in run for run in runs)
    }


def relative_error(case: Case, errors: dict[str, float]) -> float:
    """The mean over columns of their error in standard deviations."""
    return float(np.mean([error / case.std(column) for column, error in errors.items()]))


def table_scores(
    case: Case,
    splits: Sequence[Split],
    columns: Sequence[str],
    peer: Peer = peers.means,
    measure: Measure = rmse,
) -> dict[str, Score]:
    """`peer_scores` over several columns: their relative error and their total time."""
    scores = {column: peer_scores(splits, column, peer, measure) for column in columns}
    return {
        name: Score(
            relative_error(case, {column: scores[column][name].error for column in columns}),
            sum(scores[column][name].seconds for column in columns),
        )
        for name in scores[columns[0]]
    }


def _pooled(splits: Sequence[Split], column: str, answers: Answers) -> tuple[np.ndarray, ...]:
    truth = np.concatenate([split.truth(column) for split in splits])
    known = ~np.isnan(truth)
    return truth[known], np.concatenate(answers)[known]
