"""The trained `auto` network: the committee answers unless a column's refinement applies."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lbfnn.numerics.auto.experts import Experts
from lbfnn.numerics.auto.features import Features
from lbfnn.numerics.auto.kriging import Kriging
from lbfnn.numerics.auto.noise import Noise
from lbfnn.numerics.marginals import Marginals
from lbfnn.numerics.mixture import Mixture
from lbfnn.numerics.network import Layout, Recall, require, require_array


@dataclass(frozen=True)
class Refinement:
    """Networks fitted to one column, and how their answers are blended with the committee's."""

    column: int
    features: Features
    kriging: Kriging
    experts: Experts | None
    level: np.ndarray
    """What `kriging` answers far from every row: the mean, or each label's share."""
    blend: np.ndarray
    noise: Noise | None
    """None for a category."""
    exclusive: bool
    """Whether it stands down in rows that know more than its inputs."""

    @property
    def cost(self) -> float:
        return self.kriging.cost + (self.experts.cost if self.experts else 0)

    def rows(self, z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The rows that it answers, and their points."""
        u, known = self.features.points(z)
        serves = known == len(self.features.inputs) if self.exclusive else known > 0
        rows = np.flatnonzero(serves & np.isnan(z[:, self.column]))
        return rows, u if len(rows) == len(u) else u[rows]

    def number_parts(self, u: np.ndarray, committee: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The means to blend: (N, parts), and how densely stored rows surround u."""
        found = self.kriging.answer(u)
        parts = [committee, self.level[0] + found[:, 0]]
        if self.experts:
            experts = self.experts.answer(self.features, u)
            parts += [experts, experts + found[:, 1]]
        return np.array(parts).T, found[:, -1]

    def number(
        self, parts: np.ndarray, crowding: np.ndarray, variance: np.ndarray, lower: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """The blended mean, and clues to its error. `variance` is the committee's."""
        mean = (parts * self.blend).sum(axis=1)
        discord = ((parts - mean[:, None]) ** 2 * (0.9 * self.blend + 0.1 / len(self.blend))).sum(
            axis=1
        )
        height = np.log(np.maximum(mean - lower, 0) + 0.05) if lower > -np.inf else mean
        return mean, np.array(
            [*np.log([variance + 1e-6, crowding + 1e-6, discord + 1e-8]), height]
        ).T

    def label_parts(self, u: np.ndarray, committee: np.ndarray) -> np.ndarray:
        """The scores to blend: (N, labels, parts)."""
        shares = self.level + self.kriging.answer(u)[:, :-1]
        return np.stack([np.log(committee + 1e-4), shares, np.log(shares.clip(0.02, 1))], axis=2)

    def labels(self, parts: np.ndarray) -> np.ndarray:
        scores = (parts * self.blend).sum(axis=2)
        chances = np.exp(scores - scores.max(axis=1, keepdims=True))
        return chances / chances.sum(axis=1, keepdims=True)

    def check(self, layout: Layout) -> None:
        self.features.check(layout)
        require(self.column in set(range(layout.width)) - set(self.features.inputs), "bad column")
        number, outputs = self.column < layout.numbers, layout.size(self.column)
        require((self.noise is not None) == number and (number or not self.experts), "bad parts")
        self.kriging.check(
            self.features.numbers, len(self.features.inputs), outputs + bool(self.experts)
        )
        require_array(self.level, (outputs,), "levels")
        require_array(self.blend, (2 + 2 * bool(self.experts) if number else 3,), "blends")
        if self.experts:
            self.experts.check(self.features)
        if self.noise:
            self.noise.check()


@dataclass(frozen=True)
class Auto:
    mixture: Mixture
    refinements: tuple[Refinement, ...]

    @cached_property
    def cost(self) -> float:
        return self.mixture.cost + max((own.cost for own in self.refinements), default=0)

    @cached_property
    def _by_column(self) -> dict[int, Refinement]:
        return {own.column: own for own in self.refinements}

    def refined(self, row: np.ndarray) -> list[int]:
        return [own.column for own in self.refinements if len(own.rows(row[None].copy())[0])]

    def recall(self, z: np.ndarray, wanted: np.ndarray) -> Recall:
        recall, at = self.mixture.recall(z, wanted), 0
        for column in wanted.tolist():
            size = self.mixture.layout.size(column)
            if own := self._by_column.get(column):
                self._refine(
                    own, z, recall.mean[:, at : at + size], recall.variance[:, at : at + 1]
                )
            at += size
        return recall

    def _refine(
        self, own: Refinement, z: np.ndarray, mean: np.ndarray, variance: np.ndarray
    ) -> None:
        rows, u = own.rows(z)
        if len(rows) and own.noise:
            bounds = self.mixture.limits(own.column)
            found = own.number(*own.number_parts(u, mean[rows, 0]), variance[rows, 0], bounds[0])
            _, mean[rows, 0], variance[rows, 0] = own.noise.moments(*found, bounds)
        elif len(rows):
            mean[rows] = own.labels(own.label_parts(u, mean[rows]))

    def marginals(self, z: np.ndarray, column: int) -> Marginals:
        own = self._by_column.get(column)
        rows, u = own.rows(z) if own else (z[:0], z[:0])
        if not (own and own.noise and len(rows)):
            return self.mixture.marginals(z, column)
        recall, bounds = (
            self.mixture.recall(z[rows], np.array([column])),
            self.mixture.limits(column),
        )
        found = own.number(
            *own.number_parts(u, recall.mean[:, 0]), recall.variance[:, 0], bounds[0]
        )
        refined = own.noise.marginals(*found, bounds)
        return (
            refined
            if len(rows) == len(z)
            else self.mixture.marginals(z, column).with_rows(rows, refined)
        )

    def check(self, layout: Layout) -> None:
        self.mixture.check(layout)
        for own in self.refinements:
            own.check(layout)
