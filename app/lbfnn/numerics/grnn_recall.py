"""The `grnn` network: a mixture with a centre on every row, and a shortcut for its recall.

When all centres have the same widths, a k-d tree finds those that can matter to a row. The rest
weigh under 1e-11 together, so the answer is the mixture's own.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lbfnn.numerics.compiling import inline, kernel
from lbfnn.numerics.elementary import LOG_2PI, by_column, exp, scratch
from lbfnn.numerics.lanes import LANES, load, minimum, splat, store, total, where_less
from lbfnn.numerics.marginals import Marginals
from lbfnn.numerics.mixture import FARTHEST, Mixture
from lbfnn.numerics.network import Layout, Recall, require
from lbfnn.numerics.threads import in_parallel, spans

_LEAF = 16 * LANES
_NEGLIGIBLE = 1e-11
_DEEPEST = 64
_DRIFT = 100.0  # of the least distance from the level of the weights, before they are redone


class Tree(NamedTuple):
    """Centres in units of σ. A node's left child follows it."""

    columns: np.ndarray  # (D + 1, padded N); the last row is 0, or huge where no centre is
    boxes: np.ndarray  # (nodes, 2, D): the least and greatest coordinates below a node
    nodes: np.ndarray  # (nodes, 3): its first centre, one past its last, and its right child or 0
    widths: np.ndarray  # (D,): σ
    factors: np.ndarray  # (D + 1, D): on a wanted number's σ², by how many are known


@dataclass(frozen=True)
class Grnn:
    mixture: Mixture

    @property
    def cost(self) -> float:
        return self.mixture.cost

    def refined(self, row: np.ndarray) -> list[int]:
        return []

    def marginals(self, z: np.ndarray, column: int) -> Marginals:
        return self.mixture.marginals(z, column)

    def recall(self, z: np.ndarray, wanted: np.ndarray) -> Recall:
        if (tree := self.tree) is None:
            return self.mixture.recall(z, wanted)
        out = np.empty((len(z), 2 + 2 * len(wanted)))
        in_parallel(
            lambda span: _recall(tree, z[slice(*span)], wanted, out[slice(*span)]),
            spans(len(z), self.cost / 2, 1),
        )
        return Recall(out[:, 2::2], out[:, 3::2], out[:, 0], out[:, 1])

    @cached_property
    def tree(self) -> Tree | None:
        """None if categories or gaps make the centres' basis functions differ."""
        own = self.mixture
        if own.levels or (own.widths != own.widths[0]).any():
            return None
        widths, numbers = np.sqrt(own.widths[0]), own.layout.numbers
        points, nodes = own.centers / widths, list[list[int]]()
        boxes = np.array(_split(points, 0, len(points), nodes))
        columns = by_column(np.column_stack([points, np.zeros(len(points))]))
        columns[-1, len(points) :] = 1e300
        factors = np.ones((numbers + 1, numbers)) if own.widening is None else own.widening
        return Tree(columns, boxes, np.array(nodes), widths, factors)

    def check(self, layout: Layout) -> None:
        own = self.mixture
        own.check(layout)
        plain = own.diagonal and own.normalized and not own.members and own.bounds is None
        require(plain and (own.weights == 1 / len(own.weights)).all(), "it is not a grnn")


def _split(points: np.ndarray, start: int, stop: int, nodes: list[list[int]]) -> list[np.ndarray]:
    """Sort `points[start:stop]` into whole leaves, add their nodes, and return the nodes' boxes."""
    own, node = points[start:stop], [start, stop, 0]
    nodes.append(node)
    if len(own) <= _LEAF:
        return [np.stack([own.min(axis=0), own.max(axis=0)])]
    half = -(-len(own) // (2 * _LEAF)) * _LEAF
    widest = own[:: len(own) // 256].std(axis=0).argmax()
    own[:] = own.take(own[:, widest].argpartition(half), axis=0)
    left = _split(points, start, start + half, nodes)
    node[2] = len(nodes)
    right = _split(points, start + half, stop, nodes)
    box = np.stack([np.minimum(left[0][0], right[0][0]), np.maximum(left[0][1], right[0][1])])
    return [box, *left, *right]


@inline
def _to_box(boxes: np.ndarray, node: int, x: np.ndarray, known: np.ndarray) -> float:
    distance = 0.0
    for at in range(len(known)):
        j = known[at]
        gap = max(boxes[node, 0, j] - x[j], x[j] - boxes[node, 1, j], 0.0)
        distance += gap * gap
    return distance


@inline
def _weigh_leaf(
    columns: np.ndarray,
    start: int,
    stop: int,
    x: np.ndarray,
    known: np.ndarray,
    level: float,
    least: float,
    weights: np.ndarray,
) -> tuple[float, float]:
    """weights = exp((level - |x - c|²) / 2). Returns `least`, lowered if need be, and their sum."""
    nearest, mass = splat(np.inf), splat(0.0)
    for k in range(start, stop, LANES):
        distance = load(columns, (len(x), k))
        for at in range(len(known)):
            gap = load(columns, (known[at], k)) - x[known[at]]
            distance += gap * gap
        weight = exp((level - distance) * 0.5)
        store(weights, k - start, weight)
        nearest, mass = minimum(nearest, distance), mass + weight
    if total(where_less(nearest, least, 1.0, 0.0)):
        store(weights, _LEAF, nearest)
        for lane in range(LANES):
            least = min(least, weights[_LEAF + lane])
    return least, total(mass)


@inline
def _leaf_moments(
    columns: np.ndarray, j: int, start: int, stop: int, weights: np.ndarray, mass: float
) -> tuple[float, float]:
    """The weighted mean and variance of coordinate j."""
    first, second = splat(0.0), splat(0.0)
    for k in range(start, stop, LANES):
        first += load(weights, k - start) * load(columns, (j, k))
    mean = total(first) / mass
    for k in range(start, stop, LANES):
        gap = load(columns, (j, k)) - mean
        second += load(weights, k - start) * gap * gap
    return mean, total(second) / mass


@kernel
def _gather(
    columns: np.ndarray,
    boxes: np.ndarray,
    nodes: np.ndarray,
    x: np.ndarray,
    known: np.ndarray,
    wanted: np.ndarray,
    weights: np.ndarray,
    waiting: np.ndarray,
    moments: np.ndarray,
) -> tuple[float, float]:
    """Visit the leaves within reach, nearer first. Returns the least distance, and Σ weights.

    The tree comes as bare arrays, since reading a tuple's field counts a shared reference.
    moments: (2 W,), each wanted coordinate's weighted mean and variance.
    """
    least, mass, count, waiting[0, 0], waiting[0, 1] = 1e299, 0.0, 1, 0, 0.0
    level, reach = 0.0, 2 * np.log(nodes[0, 1] / _NEGLIGIBLE)
    while count:
        count -= 1
        node = int(waiting[count, 0])
        start, stop, right = nodes[node, 0], nodes[node, 1], nodes[node, 2]
        if waiting[count, 1] > least + reach:
            continue
        if right:
            to_left, to_right = _to_box(boxes, node + 1, x, known), _to_box(boxes, right, x, known)
            near, far = (count + 1, count) if to_left <= to_right else (count, count + 1)
            waiting[near, 0], waiting[near, 1] = node + 1, to_left
            waiting[far, 0], waiting[far, 1] = right, to_right
            count += 2
            continue
        level = level if mass else waiting[count, 1]
        least, own = _weigh_leaf(columns, start, stop, x, known, level, least, weights)
        if abs(least - level) > _DRIFT:
            mass, level = mass * np.exp(min(least - level, 0.0) / 2), least
            own = _weigh_leaf(columns, start, stop, x, known, level, least, weights)[1]
        before, mass = mass, mass + own
        for slot in range(len(wanted) if own else 0):
            mean, variance = _leaf_moments(columns, wanted[slot], start, stop, weights, own)
            stay, move, gap = before / mass, own / mass, mean - moments[2 * slot]
            moments[2 * slot] = moments[2 * slot] * stay + mean * move
            within = moments[2 * slot + 1] * stay + variance * move
            moments[2 * slot + 1] = within + (gap * stay) * (gap * move)
    return least, mass * np.exp((least - level) / 2)


@kernel
def _recall(tree: Tree, z: np.ndarray, wanted: np.ndarray, out: np.ndarray) -> None:
    """out[row]: log density, distance, and then each wanted number's mean and variance."""
    columns, boxes, nodes, widths, factors = tree
    x, known = np.empty(z.shape[1]), np.empty(z.shape[1], np.int64)
    weights, waiting, logs = scratch(_LEAF + LANES), np.empty((_DEEPEST, 2)), np.log(widths)
    for row in range(len(z)):
        count, log_height, moments = 0, -np.log(nodes[0, 1]), out[row, 2:]
        for j in range(len(x)):
            if not np.isnan(z[row, j]):
                x[j], known[count] = min(max(z[row, j], -FARTHEST), FARTHEST) / widths[j], j
                count, log_height = count + 1, log_height - logs[j] - LOG_2PI / 2
        moments[:] = 0.0
        least, mass = _gather(
            columns, boxes, nodes, x, known[:count], wanted, weights, waiting, moments
        )
        out[row, 0], out[row, 1] = log_height - least / 2 + np.log(mass), least
        for slot, j in enumerate(wanted):
            moments[2 * slot] *= widths[j]
            moments[2 * slot + 1] = (moments[2 * slot + 1] + factors[count, j]) * widths[j] ** 2
