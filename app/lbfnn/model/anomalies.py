"""How unusual rows are, and which of their cells are to blame."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl
from scipy.special import ndtri

from lbfnn.model.answers import Answer
from lbfnn.model.estimation import check_finite
from lbfnn.model.given import Given
from lbfnn.model.scaling import differ
from lbfnn.model.state import State
from lbfnn.numerics.network import Layout, Network, in_batches

_MOST_SUSPECTS = 3
_SUSPECT = 3.5  # standard deviations from what the rest of the row implies
_LABEL_LENIENCE = 20  # so a label is suspect at a chance of about 0.5%, which few rows can show


class Anomalies(Answer):
    log_density: list[float]
    rank: list[float]
    """The share of held-out rows that are likelier."""
    suspects: list[list[dict[str, Any]]]
    """The cells that fit the rest of their row least, worst first."""

    def __init__(self, state: State, model: str, given: Given, keep: list[str]) -> None:
        super().__init__(model, given)
        (network, reference), space = state.joint("`anomalies`"), state.space
        z = space.scaled(given.x)[0]
        density = network.mixture.log_density(z)
        check_finite(density, state, given.x)
        rank, self._keep = reference.rank(z, density), keep
        self.suspects = [[] for _ in range(len(z))]
        for name, constant in space.constants.items():
            cells = given.x[:, space.places[name]]
            rows = np.flatnonzero(differ(np.minimum(cells, constant), np.maximum(cells, constant)))
            rank[rows] = 1
            self._blame(name, rows, np.full(len(rows), constant))
        for slot, rows, expected in _suspects(network, space.layout, z):
            self._blame(space.names[slot], rows, space.in_units(space.names[slot], expected))
        units = np.zeros(len(z))
        for slot, name in enumerate(space.names[: space.layout.numbers]):
            known = ~np.isnan(z[:, slot])
            units[known] += np.log(space.spread(name, space.in_units(name, z[known, slot])))
        self.log_density, self.rank = (density - units).tolist(), rank.tolist()

    def _blame(self, name: str, rows: np.ndarray, expected: np.ndarray) -> None:
        cells, actual = self._space.codec.cells, self._given.x[rows, self._space.places[name]]
        for row, value, usual in zip(rows, cells(name, actual), cells(name, expected), strict=True):
            self.suspects[row].append({"column": name, "value": value, "expected": usual})

    def _fields(self) -> dict[str, Any]:
        return {"log_density": self.log_density, "rank": self.rank, "suspects": self.suspects}

    def _series(self) -> Iterator[pl.Series]:
        yield from self._kept(self._keep, set())
        yield pl.Series(":log_density", self.log_density, dtype=pl.Float64)
        yield pl.Series(":rank", self.rank, dtype=pl.Float64)
        names = ["; ".join(suspect["column"] for suspect in row) or None for row in self.suspects]
        yield pl.Series(":suspects", names, dtype=pl.String)


def _suspects(
    network: Network, layout: Layout, z: np.ndarray
) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
    """(column, rows, expected values). Of a row's surprising cells, the one whose absence
    leaves the most usual row is blamed, and set aside before the next is sought.
    """
    z, rows = z.copy(), np.arange(len(z))
    for _ in range(_MOST_SUSPECTS):
        found = np.array([_surprise(network, layout, z[rows], j) for j in range(layout.width)])
        surprising = found[:, 0] > _SUSPECT
        worst, suspect = (
            np.where(surprising, found[:, 2], np.inf).argmin(axis=0),
            surprising.any(axis=0),
        )
        for column in np.unique(worst[suspect]).tolist():
            own = suspect & (worst == column)
            yield column, rows[own], found[column, 1, own]
        rows = rows[suspect]
        z[rows, worst[suspect]] = np.nan


def _surprise(network: Network, layout: Layout, z: np.ndarray, column: int) -> np.ndarray:
    """(3, N): each cell's standard deviations out, its expected value, and the rest's distance."""
    out, rows = np.zeros((3, len(z))), np.flatnonzero(~np.isnan(z[:, column]))

    def fill(part: slice) -> None:
        asked, actual = z[rows[part]], z[rows[part], column]
        asked[:, column] = np.nan
        recall = network.recall(asked, np.array([column]))
        if column < layout.numbers:
            expected, std = recall.mean[:, 0], np.sqrt(recall.variance[:, 0]) + 1e-9
            surprise = np.abs(actual - expected) / std
        else:
            chance = recall.mean[np.arange(len(asked)), actual.astype(np.int64), None]
            as_rare = (recall.mean * (recall.mean <= chance)).sum(axis=1)
            expected, surprise = recall.mean.argmax(axis=1), -ndtri(as_rare / _LABEL_LENIENCE)
        out[:, rows[part]] = np.nan_to_num([surprise, expected, recall.distance])

    in_batches(network, len(rows), fill)
    return out
