"""Kernels that bring columns to a common scale."""

import numpy as np

from lbfnn.numerics.compiling import kernel


@kernel
def column_statistics(x: np.ndarray) -> np.ndarray:
    """The least, greatest, mean and standard deviation of known cells.  x: (N, D) -> (4, D)."""
    out, counts = np.zeros((4, x.shape[1])), np.zeros(x.shape[1])
    for j in range(x.shape[1]):
        out[0, j], out[1, j] = np.inf, -np.inf
    for row in range(len(x)):
        for j in range(x.shape[1]):
            value = x[row, j]
            if not np.isnan(value):
                counts[j] += 1
                out[0, j], out[1, j] = min(out[0, j], value), max(out[1, j], value)
                gap = value - out[2, j]  # Welford's update, which a large offset cannot spoil
                out[2, j] += gap / counts[j]
                out[3, j] += gap * (value - out[2, j])
    for j in range(x.shape[1]):
        out[3, j] = np.sqrt(out[3, j] / counts[j])
    return out


@kernel
def standardize(
    x: np.ndarray, sources: np.ndarray, table: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """z = (x[:, sources] - offset) / scale.  table: (4, D), offset, scale, lower and upper.

    Also counts each row's known cells in z. The count is -1 where x leaves [lower, upper].
    """
    z, known = np.empty((len(x), len(sources))), np.zeros(len(x), np.int64)
    for row in range(len(x)):
        for slot, j in enumerate(sources):
            z[row, slot] = (x[row, j] - table[0, j]) / table[1, j]
            known[row] += not np.isnan(x[row, j])
        for j in range(x.shape[1]):
            if x[row, j] < table[2, j] or x[row, j] > table[3, j]:
                known[row] = -1
    return z, known
