"""L-BFGS as a step that kernels can call in their own loops, free of the GIL."""

import numpy as np

from lbfnn.numerics.compiling import inline, kernel
from lbfnn.numerics.elementary import padded, scratch
from lbfnn.numerics.lanes import LANES, load, splat, store, total

_MEMORY = 8
# Rows of the state after the remembered steps and gradient changes, and places in its last row.
_BEST, _GRADIENT, _DIRECTION, _TRIAL, _NOTES = range(2 * _MEMORY, 2 * _MEMORY + 5)
_LOSS, _LENGTH, _PAIRS, _CURVATURES, _SHARES = 0, 1, 2, 3, 3 + _MEMORY


@kernel
def new_search(size: int) -> np.ndarray:
    state = scratch((_NOTES + 1) * padded(size)).reshape(_NOTES + 1, padded(size))
    state.fill(0.0)
    state[_NOTES, _LOSS] = np.inf
    return state


@inline
def _dot(state: np.ndarray, a: int, b: int) -> float:
    products = splat(0.0)
    for at in range(0, state.shape[1], LANES):
        products += load(state, (a, at)) * load(state, (b, at))
    return total(products)


@inline
def _mix(state: np.ndarray, into: int, a: int, times_a: float, b: int, times_b: float) -> None:
    for at in range(0, state.shape[1], LANES):
        store(state, (into, at), load(state, (a, at)) * times_a + load(state, (b, at)) * times_b)


@kernel
def _aim(state: np.ndarray) -> None:
    """direction = -H gradient, by the two-loop recursion."""
    notes = state[_NOTES]
    pairs = int(notes[_PAIRS])
    _mix(state, _DIRECTION, _GRADIENT, -1.0, _GRADIENT, 0.0)
    for pair in range(pairs - 1, max(pairs - _MEMORY, 0) - 1, -1):
        i = pair % _MEMORY
        notes[_SHARES + i] = _dot(state, i, _DIRECTION) / notes[_CURVATURES + i]
        _mix(state, _DIRECTION, _DIRECTION, 1.0, _MEMORY + i, -notes[_SHARES + i])
    last = (pairs - 1) % _MEMORY
    if pairs:
        scale = notes[_CURVATURES + last] / _dot(state, _MEMORY + last, _MEMORY + last)
    else:
        scale = 0.3 / np.sqrt(_dot(state, _GRADIENT, _GRADIENT) + 1e-100)
    _mix(state, _DIRECTION, _DIRECTION, scale, _DIRECTION, 0.0)
    for pair in range(max(pairs - _MEMORY, 0), pairs):
        i = pair % _MEMORY
        back = _dot(state, _MEMORY + i, _DIRECTION) / notes[_CURVATURES + i]
        _mix(state, _DIRECTION, _DIRECTION, 1.0, i, notes[_SHARES + i] - back)


@kernel
def advance(
    state: np.ndarray, x: np.ndarray, loss: float, gradient: np.ndarray, last: bool
) -> None:
    """Take in the loss and gradient at `x`, and move `x` to the next point to try.

    On the `last` call it moves to the best point seen instead.
    """
    notes = state[_NOTES]
    enough = 1e-4 * notes[_LENGTH] * _dot(state, _GRADIENT, _DIRECTION)
    if loss <= notes[_LOSS] + enough and loss < np.inf:
        for i in range(len(x)):
            state[_BEST, i], state[_TRIAL, i] = x[i], gradient[i]
        curvature = _dot(state, _TRIAL, _DIRECTION) - _dot(state, _GRADIENT, _DIRECTION)
        if curvature * notes[_LENGTH] > 1e-14:
            slot = int(notes[_PAIRS]) % _MEMORY
            _mix(state, slot, _DIRECTION, notes[_LENGTH], _DIRECTION, 0.0)
            _mix(state, _MEMORY + slot, _TRIAL, 1.0, _GRADIENT, -1.0)
            notes[_CURVATURES + slot] = curvature * notes[_LENGTH]
            notes[_PAIRS] += 1
        _mix(state, _GRADIENT, _TRIAL, 1.0, _TRIAL, 0.0)
        _aim(state)
        notes[_LOSS], notes[_LENGTH] = loss, 1.0
    else:
        notes[_LENGTH] *= 0.3
    if notes[_LOSS] < np.inf:
        for i in range(len(x)):
            x[i] = state[_BEST, i] + (0.0 if last else notes[_LENGTH] * state[_DIRECTION, i])
