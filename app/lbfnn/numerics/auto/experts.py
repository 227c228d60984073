"""A bag of networks of gated linear experts for one number: one for each fold."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from lbfnn.numerics.auto.features import SKEWED, Features, skewness
from lbfnn.numerics.auto.gates import STEP, Shape, descend, evaluate, parameter_count, parts
from lbfnn.numerics.elementary import by_column
from lbfnn.numerics.kmeans import kmeans
from lbfnn.numerics.network import require, require_array
from lbfnn.numerics.threads import in_parallel, spans

_MOST_DIRECTIONS = 12
_RIDGES = 30 / 3.0 ** np.arange(11)
_SHARED_RIDGE = 0.1  # the slopes that all experts share are held less tightly


@dataclass(frozen=True)
class Experts:
    """The members' mean of offset + scale f, with f as in `gates`."""

    members: np.ndarray
    """(members, parameters)"""
    directions: int
    experts: int
    exponential: bool
    offset: float
    scale: float

    @property
    def cost(self) -> float:
        return self.members.size + 25.0 * len(self.members) * self.experts

    def shape(self, features: Features) -> Shape:
        return Shape(features.terms, self.directions, self.experts, self.exponential)

    def answer(self, features: Features, u: np.ndarray) -> np.ndarray:
        def part(span: tuple[int, int]) -> np.ndarray:
            own = u[span[0] : span[1]]
            return evaluate(self.members, self.shape(features), features.design(own))[: len(own)]

        found = np.concatenate(in_parallel(part, spans(len(u), self.cost) or [(0, 0)]))
        return self.offset + self.scale * found

    def member(self, index: int) -> "Experts":
        return replace(self, members=self.members[index : index + 1])

    def check(self, features: Features) -> None:
        sizes = range(STEP, 1025, STEP)
        require(self.directions in sizes and self.experts in sizes, "the experts have bad sizes")
        require_array(self.members, (None, parameter_count(self.shape(features))), "experts")
        require(len(self.members), "the experts are missing")


class Fold(NamedTuple):
    """Points and values to fit, and others to judge the fit by."""

    u: np.ndarray
    y: np.ndarray
    held_u: np.ndarray
    held_y: np.ndarray


def train_experts(
    features: Features,
    folds: Sequence[Fold],
    lower: float,
    steps: int,
    seed: int,
    tick: Callable[[], None],
) -> Experts:
    """A member for each fold. The ridge is eased for as long as their held-out error falls."""
    best = _untrained(features, np.concatenate([folds[0].y, folds[0].held_y]), lower)
    shape, least, failures = best.shape(features), np.inf, 0
    designs = [features.design(fold.u) for fold in folds]
    data = [
        by_column(np.column_stack([(y - best.offset) / best.scale, np.full(len(y), best.scale**2)]))
        for _, y, _, _ in folds
    ]
    rng = np.random.default_rng(seed)
    starts = [
        _start(shape, x[:, : len(fold.y)], rng) for x, fold in zip(designs, folds, strict=True)
    ]
    current, stiffness = replace(best, members=np.array(starts)), _stiffness(shape)

    def improve(ridge: float, i: int) -> float:
        tick()
        descend(current.members[i], starts[i], stiffness * ridge, shape, designs[i], data[i], steps)
        return ((current.member(i).answer(features, folds[i].held_u) - folds[i].held_y) ** 2).sum()

    for ridge in _RIDGES:
        error = sum(in_parallel(partial(improve, ridge), range(len(folds))))
        if error < least or not len(best.members):
            best, least, failures = replace(current, members=current.members.copy()), error, 0
        elif (failures := failures + 1) > (ridge > 1):
            break
    return best


def _untrained(features: Features, y: np.ndarray, lower: float) -> Experts:
    """A skewed column with a floor, such as a count, is modelled as floor + exp(f)."""
    exponential = bool(np.isfinite(lower) and skewness(y) > SKEWED)
    offset, scale = (lower, (y - lower).mean()) if exponential else (0, 1)
    directions = min(-(-(features.terms - 1) // STEP) * STEP, _MOST_DIRECTIONS)
    size = 16 if len(y) < 500 else 32 if len(y) < 20_000 else 48
    return Experts(np.zeros((0, 0)), directions, size, exponential, float(offset), float(scale))


def _start(shape: Shape, x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Gates of unit width at k-means centres, over the inputs or, if many, random directions."""
    theta, inputs = np.zeros(parameter_count(shape)), shape.inputs - 1
    mapping, centers, sharpness, _ = parts(theta, shape)
    if inputs <= shape.directions:
        mapping[:, :-1] = np.eye(shape.directions, inputs)
    else:
        mapping[:, :-1] = np.linalg.qr(rng.normal(size=(inputs, shape.directions)))[0].T
    sample = x[:, rng.permutation(x.shape[1])[:2048]]
    centers[:], sharpness[:] = kmeans((mapping @ sample).T, shape.experts, rng, 3)[0], 1
    return theta


def _stiffness(shape: Shape) -> np.ndarray:
    stiffness = np.ones(parameter_count(shape))
    shared = parts(stiffness, shape)[3][-1]
    shared[:-1], shared[-1] = _SHARED_RIDGE, 0
    return stiffness
