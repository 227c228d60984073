"""Metrics, for a model's own held-out rows and for `evaluate` alike."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lbfnn.model.space import Space
from lbfnn.numerics.network import Network, only, require_array
from lbfnn.numerics.scoring import Outcomes, outcomes
from lbfnn.schemas.description import CategoryMetrics, NumberMetrics

Trial = tuple[Network, np.ndarray]
"""A network, and rows in the data's units that it never saw."""


@dataclass(frozen=True)
class Examples:
    """Some of the answers behind one column's metrics."""

    column: str
    pairs: np.ndarray
    """(2, N): actual and predicted values."""

    def check(self, space: Space) -> None:
        require_array(self.pairs, (2, None), "held-out answers")
        for values in self.pairs:
            space.codec.cells(space.column(self.column).name, values)


def measure(
    space: Space, trials: Sequence[Trial], name: str, inputs: Sequence[str]
) -> tuple[NumberMetrics | CategoryMetrics, Outcomes]:
    """How well `name` is answered from `inputs`, with the answers in the data's units."""
    parts = [np.array(_outcomes(space, network, x, name, inputs)) for network, x in trials]
    found = Outcomes(*np.hstack(parts))
    actual, predicted, fit = found
    count = len(actual)
    if space.column(name).type == "category":
        accuracy, log_loss = _mean(actual == predicted), _mean(-np.log(np.maximum(fit, 1e-15)))
        return CategoryMetrics(
            inputs=list(inputs), rows=count, accuracy=accuracy, log_loss=log_loss
        ), found
    with np.errstate(over="ignore", invalid="ignore"):
        square = _mean((actual - predicted) ** 2)
        varies = square is not None and actual.min() < actual.max()
        r2 = _mean(1 - (actual - predicted) ** 2 / actual.var()) if varies else None
    rmse = None if square is None else square**0.5
    return NumberMetrics(
        inputs=list(inputs), rows=count, rmse=rmse, r2=r2, coverage_90=_mean(fit)
    ), found


def _outcomes(
    space: Space, network: Network, x: np.ndarray, name: str, inputs: Sequence[str]
) -> Outcomes:
    actual = x[:, space.places[name]]
    actual = actual[~np.isnan(actual)]
    if name in space.constants:
        predicted = np.full(len(actual), space.constants[name])
        return Outcomes(actual, predicted, actual == predicted)
    z = space.scaled(x)[0]
    slot, known = space.slots[name], space.slots_of(inputs)
    found = outcomes(network, space.layout, z, slot, known)
    if name in space.logarithmic:
        asked = only(z[~np.isnan(z[:, slot])], known)
        return Outcomes(actual, space.logarithmic_moments(network, asked, name)[0], found.fit)
    return Outcomes(actual, space.in_units(name, found.predicted), found.fit)


def _mean(values: np.ndarray) -> float | None:
    mean = float(values.mean()) if len(values) else np.nan
    return mean if np.isfinite(mean) else None
