"""What scikit-learn's models answer for held-out rows, kept on disk."""

import hashlib
import os
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl
import sklearn
from sklearn.ensemble import (
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
)
from sklearn.exceptions import ConvergenceWarning
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer

from benchmarks.accuracy.data import Case, Split

CACHE = Path(__file__).parents[1] / ".cache" / "accuracy"
LEVELS = (0.05, 0.95)
MAX_NATIVE_LABELS = 255

Settings = dict[str, Any]
LONG: Settings = {"max_iter": 500, "learning_rate": 0.05, "early_stopping": False}
FOREST: Settings = {"n_estimators": 200}
ENSEMBLES: dict[str, tuple[type, Settings]] = {
    "boosting": (HistGradientBoostingRegressor, LONG),
    "extra trees": (ExtraTreesRegressor, FOREST),
}
CLASSIFIERS: dict[str, Settings] = {"500 rounds": LONG, "early stop": {"early_stopping": True}}
QUANTILE_BOOSTERS: dict[str, Settings] = {"500 rounds": LONG, "defaults": {}}
IMPUTERS: dict[str, Settings] = {
    "full trees": {"n_estimators": 100},
    "leaves of 5": {"n_estimators": 100, "min_samples_leaf": 5},
}


class Run(NamedTuple):
    values: np.ndarray
    seconds: float
    """CPU time of the fit, when it was made."""


def means(split: Split, column: str) -> dict[str, Run]:
    """Each ensemble's predictions of a column from all the others: (rows,)."""
    return {name: _answer(split, column, *peer) for name, peer in ENSEMBLES.items()}


def probabilities(split: Split, column: str) -> dict[str, Run]:
    """Each classifier's probabilities: (rows, labels), in the order of `labels`."""
    lone_label = (split.train[column].drop_nulls().unique_counts() < 2).any()
    return {
        name: _answer(split, column, HistGradientBoostingClassifier, settings)
        for name, settings in CLASSIFIERS.items()
        if not (lone_label and settings["early_stopping"])  # it could not stratify its own split
    }


def quantiles(split: Split, column: str) -> dict[str, Run]:
    """Each quantile booster's answers: (rows, LEVELS)."""
    answers = {}
    for name, settings in QUANTILE_BOOSTERS.items():
        sides = [settings | {"loss": "quantile", "quantile": level} for level in LEVELS]
        runs = [_answer(split, column, HistGradientBoostingRegressor, side) for side in sides]
        values = np.sort(np.column_stack([run.values for run in runs]))
        answers[name] = Run(values, sum(run.seconds for run in runs))
    return answers


def imputations(blanked: pl.DataFrame, columns: list[str]) -> dict[str, Run]:
    """Each IterativeImputer's filling of the numeric `columns`: (rows, columns)."""
    rest = blanked.select(pl.col(pl.String))
    x = _encode(blanked[columns + rest.columns], blanked, one_hot=True)
    runs = {name: _impute(x, settings) for name, settings in IMPUTERS.items()}
    return {name: Run(run.values[:, : len(columns)], run.seconds) for name, run in runs.items()}


def fit_every_column(case: Case) -> None:
    """Fit both ensembles for each column, on all cores, and keep nothing."""
    split = Split(case.frame, case.frame.head(1))
    for columns, boosting, forest in (
        (case.numbers, HistGradientBoostingRegressor, ExtraTreesRegressor),
        (case.categories, HistGradientBoostingClassifier, ExtraTreesClassifier),
    ):
        for column in columns:
            for kind, settings in (boosting, LONG), (forest, FOREST | {"n_jobs": -1}):
                estimator, x, y, _ = _prepare(split, column, kind, settings)
                estimator.fit(x, y)


def labels(cells: pl.Series) -> list[str]:
    return cells.drop_nulls().unique().sort().to_list()


def _prepare(split: Split, column: str, kind: type, settings: Settings) -> tuple[Any, ...]:
    """An unfitted estimator, its training inputs and outputs, and the held-out inputs."""
    known = split.train.drop_nulls(column)
    inputs = known.drop(column)
    categories = [c for c in inputs if c.dtype == pl.String]
    too_many = any(len(labels(c)) > MAX_NATIVE_LABELS for c in categories)
    one_hot = kind in (ExtraTreesRegressor, ExtraTreesClassifier) or too_many
    if categories and not one_hot:
        settings = settings | {"categorical_features": [c.dtype == pl.String for c in inputs]}
    x, y = _encode(inputs, known, one_hot), _encode(known[[column]], known, one_hot=False)[:, 0]
    return kind(random_state=0, **settings), x, y, _encode(split.test.drop(column), known, one_hot)


def _answer(split: Split, column: str, kind: type, settings: Settings) -> Run:
    estimator, x, y, held_out = _prepare(split, column, kind, settings)

    def compute() -> Run:
        start = time.process_time()
        estimator.fit(x, y)
        seconds = time.process_time() - start
        return Run(getattr(estimator, "predict_proba", estimator.predict)(held_out), seconds)

    return _cached(compute, (kind.__name__, estimator.get_params()), x, y, held_out)


class _SingleUseTrees(ExtraTreesRegressor):
    """IterativeImputer keeps every round's forests, which for 10,000 rows take 10 GB."""

    def predict(self, x: np.ndarray) -> np.ndarray:
        values = super().predict(x)
        self.estimators_: list[Any] = []
        return values


def _impute(x: np.ndarray, settings: Settings, rounds: int = 10) -> Run:
    def compute() -> Run:
        trees = _SingleUseTrees(random_state=0, **settings)
        start = time.process_time()
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            # tol=0: the stopping rule is in raw units, so one large column would end it early.
            values = IterativeImputer(trees, max_iter=rounds, tol=0).fit_transform(x)
        return Run(values, time.process_time() - start)

    return _cached(compute, ("IterativeImputer", rounds, settings), x)


def _encode(frame: pl.DataFrame, train: pl.DataFrame, one_hot: bool) -> np.ndarray:
    """A matrix with NaN for gaps, and categories as codes or as a column for each label."""
    parts = []
    for cells in frame:
        if cells.dtype != pl.String:
            parts.append(cells)
        elif one_hot:
            parts += [cells == label for label in labels(train[cells.name])]
        else:
            parts.append(cells.cast(pl.Enum(labels(train[cells.name])), strict=False).to_physical())
    return np.column_stack([part.cast(pl.Float64).to_numpy() for part in parts])


def _cached(compute: Callable[[], Run], settings: object, *arrays: np.ndarray) -> Run:
    key = hashlib.sha256(repr((sklearn.__version__, settings, [a.shape for a in arrays])).encode())
    for array in arrays:
        key.update(array.tobytes())
    path = CACHE / f"{key.hexdigest()[:32]}.npz"
    if not path.exists():
        run = compute()
        CACHE.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(f".{os.getpid()}.npz")
        np.savez(partial, values=run.values, seconds=run.seconds)
        partial.replace(path)
    with np.load(path) as stored:
        return Run(stored["values"], float(stored["seconds"]))
