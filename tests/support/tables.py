"""Small CSV files whose right answers are known."""

import numpy as np
import polars as pl

# A job that runs for about a minute on `cloud()`, unless something stops it.
SLOW = {"variant": "elliptical", "params": {"components": 1000}}


def line(rows=200, *, intercept=1.0, seed=0):
    """y = 2x + intercept, with a little noise."""
    random = np.random.default_rng(seed)
    x = random.random(rows)
    y = 2 * x + intercept + random.normal(0, 0.05, rows)
    return pl.DataFrame({"x": x, "y": y}).write_csv().encode()


def cloud(rows=60_000, columns=12):
    values = np.random.default_rng(0).random((rows, columns))
    return pl.DataFrame(values).write_csv(float_precision=4).encode()
