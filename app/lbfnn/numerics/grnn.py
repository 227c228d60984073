"""Trains the `grnn` network of Kokol and Grabec's eq. 4: a basis function on every row."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import expit

from lbfnn.numerics.gaps import small_mixture
from lbfnn.numerics.grnn_recall import Grnn
from lbfnn.numerics.joint import filled
from lbfnn.numerics.mixture import Mixture
from lbfnn.numerics.network import Task, Trained
from lbfnn.numerics.threads import in_parallel
from lbfnn.numerics.widths import Question, Rows, search
from lbfnn.schemas.training import GrnnParams

_SEARCHED_CELLS = 600_000  # a larger table is searched on a sample of its rows
_SCORED_ROWS = 3072  # among all the questions that matter most
_FEWEST_SCORED = 192
_MOST_QUESTIONS = 24
_SIDE_WEIGHT = 0.15  # of all other columns together, beside the main question's 1
_ROWS_PER_WIDTH = 40  # with fewer, widths flatter the rows that chose them
_FIRST_LOGIT = -2.0
_NO_COLUMNS = np.zeros(0, np.int64)


def train_grnn(task: Task, params: GrnnParams) -> Trained:
    whole = _Table(task, params, np.arange(len(task.z)))
    theta = whole.setting(0.1, "searching widths")
    factors = whole.variance_factors(theta)
    few = len(task.z) < _ROWS_PER_WIDTH * task.layout.width

    def without(fold: int) -> Grnn:
        task.progress(0.85, "cross-validating")
        rest = _Table(task, params, np.flatnonzero(task.folds != fold))
        own = rest.setting(0.85, "cross-validating") if few else theta
        return rest.network(own, rest.variance_factors(own) if few else factors)

    held_out = tuple(in_parallel(without, task.measured_folds))
    shared = params.width == "shared" and task.layout.numbers
    chosen = {"width": float(np.exp(theta[0]) * whole.unit)} if shared else {}
    return Trained(whole.network(theta, factors), held_out, chosen)


@dataclass(frozen=True)
class _Table:
    """Some of a task's rows. See `widths` for what θ holds."""

    task: Task
    params: GrnnParams
    kept: np.ndarray

    def network(self, theta: np.ndarray, factors: np.ndarray | None) -> Grnn:
        numbers, levels = self.task.layout
        centers, doubts = self.numbers
        starts, chances = np.empty((len(self.z), len(levels)), np.int64), [np.zeros(0)]
        for c, swap in enumerate(expit(theta[numbers:])):
            table, places = self.labels(c)
            starts[:, c] = sum(map(len, chances)) + places * levels[c]
            chances.append(((1 - swap) * table + swap * self.frequencies[c]).ravel())
        mixture = Mixture(
            weights=np.full(len(self.z), 1 / len(self.z)),
            centers=centers,
            widths=np.exp(2 * theta[:numbers]) + doubts,
            levels=levels,
            label_starts=starts,
            label_chances=np.concatenate(chances),
            widening=factors,
        )
        return Grnn(mixture)

    def setting(self, done: float, stage: str) -> np.ndarray:
        """θ, from the given width or else by search. Smoothing is always searched."""
        (numbers, levels), width = self.task.layout, self.params.width
        ties, rate = np.eye(numbers + len(levels)), -1 / (3 + max(numbers, 1))
        if isinstance(width, float):
            start, ties = np.full(numbers, np.log(width) - np.log(self.unit)), ties[:, numbers:]
            start = start.clip(-280, 280)
            if not levels:
                return start
        rows = self.sample(done, stage)
        if not isinstance(width, float):
            start = np.log(self.variances) / 2 + rate * np.log(len(rows.z))
        if width == "shared" and numbers:
            start[:] = start.max()
            ties = np.column_stack([ties[:, :numbers].sum(axis=1), ties[:, numbers:]])
        start = np.append(start, np.full(len(levels), _FIRST_LOGIT))
        theta = search(rows, self.questions(rows), start, ties)
        if not isinstance(width, float):
            theta[:numbers] += rate * np.log(len(self.z) / len(rows.z))
        return theta

    def questions(self, rows: Rows) -> list[Question]:
        """Each column from the others. Named targets come first, and weigh most."""
        task = self.task
        others = [j for j in range(task.layout.width) if j not in task.targets]
        kinds = [(task.targets, 1, _SCORED_ROWS), (others, _SIDE_WEIGHT, 0)]
        found = []
        for columns, weight, scored in kinds if task.targets else [(others, 1, _SCORED_ROWS)]:
            columns = columns[:: len(columns) // (_MOST_QUESTIONS + 1) + 1]
            for j in columns:
                count = max(scored // len(columns), _FEWEST_SCORED)
                own = rows.question(j, task.inputs_for(j), count)
                found.append(own._replace(weight=weight / len(columns), named=j in task.targets))
        return [question for question in found if len(question.actual)]

    def variance_factors(self, theta: np.ndarray) -> np.ndarray | None:
        """(numbers + 1, numbers): what each σ² is multiplied by as the spread of an answer.

        A width that suits a known column can be far too wide or narrow for a wanted one. Factors
        are measured with nothing known and with the column's inputs known, and joined by a line.
        """
        task, numbers = self.task, self.task.layout.numbers
        if isinstance(self.params.width, float) or not numbers:
            return None
        rows = self.sample(0.7, "measuring spreads")
        kernels = rows.kernels(theta)

        def column(j: int) -> np.ndarray:
            count = _SCORED_ROWS // (2 * len(task.targets) if j in task.targets else 2 * numbers)
            inputs = task.inputs_for(j)
            alone = rows.answer_factor(kernels, rows.question(j, (), _FEWEST_SCORED // 2))
            full = rows.answer_factor(kernels, rows.question(j, inputs, max(count, _FEWEST_SCORED)))
            known = sum(other < numbers for other in inputs)
            return np.interp(np.arange(numbers + 1), [0, known], [alone if known else full, full])

        return np.column_stack(in_parallel(column, range(numbers)))

    def sample(self, done: float, stage: str) -> Rows:
        size = max(_SEARCHED_CELLS // self.task.layout.width, _SCORED_ROWS)
        rows = np.random.default_rng(self.params.seed).permutation(len(self.z))[:size]
        return Rows(
            self.z[rows],
            self.task.groups[self.kept[rows]],
            self.numbers[0][rows],
            self.numbers[1][rows],
            self.variances,
            self.frequencies,
            lambda: self.task.progress(done, stage),
        )

    def labels(self, category: int) -> tuple[np.ndarray, np.ndarray]:
        """Rows of probabilities, and the one that each centre takes before smoothing.

        A centre with no label takes those of the small mixture's likeliest component.
        """
        labels = self.z[:, self.task.layout.numbers + category].copy()
        table, gaps = np.eye(self.task.layout.levels[category]), np.isnan(labels)
        if gaps.any():
            owners = self.filler.components(self.z[gaps], _NO_COLUMNS).weights.argmax(axis=1)
            labels[gaps] = len(table) + owners
            table = np.vstack([table, self.filler.chances(category)])
        return table, labels.astype(np.int64)

    @cached_property
    def z(self) -> np.ndarray:
        return self.task.z[self.kept]

    @cached_property
    def unit(self) -> float:
        """The size of a unit of `z` in the units of `width`."""
        return 1.0 if self.params.standardize else float(self.task.scale.max(initial=1e-300))

    @cached_property
    def variances(self) -> np.ndarray:
        return np.nanvar(self.task.z[:, : self.task.layout.numbers], axis=0).clip(1e-200)

    @cached_property
    def frequencies(self) -> list[np.ndarray]:
        numbers, levels = self.task.layout
        counts = [
            np.bincount(labels[~np.isnan(labels)].astype(np.int64), minlength=size) + 0.5
            for labels, size in zip(self.z[:, numbers:].T, levels, strict=True)
        ]
        return [own / own.sum() for own in counts]

    @cached_property
    def filler(self) -> Mixture:
        def tick() -> None:
            self.task.progress(0.05, "integrating gaps")

        return small_mixture(self.z, self.task.layout, self.variances, self.params.seed, tick)

    @cached_property
    def numbers(self) -> tuple[np.ndarray, np.ndarray]:
        """The centres, and the variance that a gap adds to each width."""
        known = np.ascontiguousarray(self.z[:, : self.task.layout.numbers])
        if np.isnan(known).any():
            means, variances = filled(self.filler, self.z)
            return means[:, : self.filler.layout.numbers], variances[
                :, : self.filler.layout.numbers
            ]
        return known, np.zeros(known.shape)
