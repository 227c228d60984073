"""Tables whose right answers are known, for the console to show."""

from datetime import datetime, time, timedelta

import numpy as np
import polars as pl

MARKUP = '<img src=x onerror="document.title=1">'
QUOTES = 'it\'s $(echo a) `b` \\n "é" 🙂'
LABELS = ["<script>alert(1)</script>", "O'Neil \\ $HOME"]


def parabola(rows=400):
    """y = x², so each y has two solutions."""
    random = np.random.default_rng(0)
    x = random.uniform(-3, 3, rows)
    return _csv({"x": x, "y": x**2 + random.normal(0, 0.1, rows)})


def awkward(rows=200):
    """Names and labels that are markup, shell or JavaScript. The last column is twice the first."""
    random = np.random.default_rng(0)
    x = random.uniform(0, 10, rows)
    return _csv(
        {
            MARKUP: x,
            "constructor": random.choice(LABELS, rows),
            "__proto__": random.uniform(0, 1, rows),
            "sealed": random.random(rows) < 0.5,
            QUOTES: 2 * x + random.normal(0, 0.1, rows),
        }
    )


def log(rows=300):
    """Wear grows by 1 a day from the start of 2024, and heat by 1 an hour from midnight."""
    random = np.random.default_rng(0)
    days, minutes = random.permutation(rows), random.integers(6 * 60, 18 * 60, rows)
    return _csv(
        {
            "day": [datetime(2024, 1, 1) + timedelta(days=int(day)) for day in days],
            "clock": [time(minute // 60, minute % 60) for minute in minutes],
            "worn": days > rows / 2,
            "heat": minutes / 60 + random.normal(0, 0.05, rows),
            "wear": days + random.normal(0, 1, rows),
        }
    )


def factors(rows, columns):
    """Columns c0, c1, ... that all follow one hidden quantity."""
    random = np.random.default_rng(0)
    values = random.normal(size=(rows, 1)) + 0.3 * random.normal(size=(rows, columns))
    return pl.DataFrame(values, schema=[f"c{i}" for i in range(columns)])


def _csv(columns):
    return pl.DataFrame(columns).write_csv(float_precision=3).encode()
