"""Fits one column's refinement, on all rows and without each held-out fold."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from lbfnn.numerics.auto.blending import Trial, beats_more_knowledge, blend_labels, blend_numbers
from lbfnn.numerics.auto.effort import Care
from lbfnn.numerics.auto.experts import Experts, Fold, train_experts
from lbfnn.numerics.auto.features import Features
from lbfnn.numerics.auto.kriging import solve
from lbfnn.numerics.auto.network import Refinement
from lbfnn.numerics.auto.shapes import find_shape
from lbfnn.numerics.joint import filled
from lbfnn.numerics.mixture import Mixture
from lbfnn.numerics.network import Task
from lbfnn.numerics.threads import in_parallel

_LEAST_ROWS = 25  # held out, with all the inputs known
_JUDGED_ROWS = 4000
_MOST_LABELS = 32


@dataclass(frozen=True)
class Refined:
    refinements: list[Refinement]
    """One to go with each committee."""
    gain: float
    """The share of the committee's held-out error that it removes."""


def refine(
    task: Task,
    column: int,
    committees: list[Mixture],
    care: Care,
    seed: int,
    tick: Callable[[], None],
) -> Refined | None:
    """None unless held-out rows gain by it. committees: one for each fold, then one of all rows."""
    inputs, count = tuple(sorted(task.inputs_for(column))), len(committees) - 1
    rows = np.flatnonzero(~np.isnan(task.z[:, column]))
    rows = np.random.default_rng(seed).permutation(rows)[: care.stored_rows]
    z, folds = task.z[rows], task.folds[rows]
    whole = ~np.isnan(z[:, inputs]).any(axis=1)
    judged = [z[whole & (folds == fold)][: _JUDGED_ROWS // count] for fold in range(count)]
    few = sum(map(len, judged)) < _LEAST_ROWS or not all(map(len, judged)) or folds.max() == 0
    if few or task.layout.size(column) > _MOST_LABELS:
        return None
    tables = [filled(committees[fold], z[folds != fold]) for fold in range(count)]
    tables.append(filled(committees[-1], z))
    fitter = _Fitter(
        column, Features.of(tables[-1][0], task.layout, inputs), task, care, seed, tick
    )
    refinements = fitter.fit(tables, judged)
    trials = [Trial(*own) for own in zip(refinements, committees, judged, strict=False)]
    blended, gain = (blend_numbers if column < task.layout.numbers else blend_labels)(trials)
    if not gain > 0:
        return None
    refinements = [replace(own, blend=blended.blend, noise=blended.noise) for own in refinements]
    trials = [Trial(*own) for own in zip(refinements, committees, judged, strict=False)]
    exclusive = len(inputs) == task.layout.width - 1 or not beats_more_knowledge(trials)
    return Refined([replace(own, exclusive=exclusive) for own in refinements], gain)


@dataclass(frozen=True)
class _Fitter:
    column: int
    features: Features
    task: Task
    care: Care
    seed: int
    tick: Callable[[], None]

    def fit(
        self, tables: list[tuple[np.ndarray, np.ndarray]], judged: list[np.ndarray]
    ) -> list[Refinement]:
        """A refinement, not yet blended, for each table of filled cells and their doubts."""
        examples = [self._examples(z) for z, _ in tables]
        experts = self._experts(examples, judged)

        def one(place: int) -> Refinement:
            self.tick()
            own = experts.member(place) if experts and place < len(judged) else experts
            rng = np.random.default_rng([self.seed, place])
            return self._refinement(*examples[place], tables[place][1], own, rng)

        return in_parallel(one, range(len(tables)))

    def _examples(self, z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.features.points(z)[0], z[:, self.column]

    def _experts(
        self, examples: list[tuple[np.ndarray, np.ndarray]], judged: list[np.ndarray]
    ) -> Experts | None:
        if not self.care.expert_steps or self.column >= self.task.layout.numbers:
            return None
        folds = [Fold(*examples[fold], *self._examples(z)) for fold, z in enumerate(judged)]
        lower, steps = self.task.bounds[0, self.column], self.care.expert_steps
        return train_experts(self.features, folds, lower, steps, self.seed, self.tick)

    def _refinement(
        self,
        u: np.ndarray,
        actual: np.ndarray,
        doubts: np.ndarray,
        experts: Experts | None,
        rng: np.random.Generator,
    ) -> Refinement:
        """Kriging of the column, or of each label's indicator, and of what the experts leave."""
        features, y = self.features, actual[:, None]
        if self.column >= self.task.layout.numbers:
            y = (y == np.arange(self.task.layout.size(self.column))).astype(float)
        level = y.mean(axis=0)
        shape = find_shape(u, features.numbers, y - level, self.care, rng)
        left = [actual - experts.answer(features, u)] if experts else []
        outputs, gaps = np.column_stack([y - level, *left]), 2 * doubts[:, features.inputs]
        kriging = solve(shape, u, features.numbers, outputs, gaps, self.care.cell, rng)
        return Refinement(self.column, features, kriging, experts, level, np.zeros(0), None, True)
