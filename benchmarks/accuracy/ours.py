"""Our side: the fits, each made once, and their answers in the form that the peers give."""

import time
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import polars as pl

import lbfnn
from benchmarks.accuracy.data import Case, Split
from benchmarks.accuracy.peers import LEVELS, labels


class Fit(NamedTuple):
    model: Any
    seconds: float
    """CPU time."""

    def means(self, rows: pl.DataFrame, column: str) -> np.ndarray:
        return self._ask(rows, column)[column].to_numpy()

    def quantiles(self, rows: pl.DataFrame, column: str) -> np.ndarray:
        answer = self._ask(rows, column, quantiles=list(LEVELS))
        return answer[[f"{column}:q{level}" for level in LEVELS]].to_numpy()

    def probabilities(self, split: Split, column: str) -> np.ndarray:
        answer = self._ask(split.test, column, include=["probabilities"])
        return answer[[f"{column}:p:{label}" for label in labels(split.train[column])]].to_numpy()

    def extrapolating(self, rows: pl.DataFrame, column: str) -> np.ndarray:
        return self._ask(rows, column)[":extrapolating"].to_numpy()

    def _ask(self, rows: pl.DataFrame, column: str, **options: Any) -> pl.DataFrame:
        return self.model.predict(rows.drop(column), targets=[column], **options).to_frame()


@dataclass(frozen=True)
class Ours:
    """What to fit, and how many folds to score (by default, all that the protocol does)."""

    variant: str = "auto"
    params: dict[str, Any] = field(default_factory=dict)
    folds: int | None = None
    by_column: bool = False
    """Report each column of a table apart."""
    _joint: dict[str, list[tuple[Split, Fit]]] = field(default_factory=dict, init=False)

    def fit(self, frame: pl.DataFrame, targets: list[str] | None = None, **params: Any) -> Fit:
        start = time.process_time()
        model = lbfnn.fit(frame, variant=self.variant, params=self.params | params, targets=targets)
        return Fit(model, time.process_time() - start)

    def joint(self, case: Case) -> list[tuple[Split, Fit]]:
        """Each fold of the capped table with its fit without targets, which questions share."""
        if case.name not in self._joint:
            splits = case.capped().folds(self.folds)
            self._joint[case.name] = [(split, self.fit(split.train)) for split in splits]
        return self._joint[case.name]
