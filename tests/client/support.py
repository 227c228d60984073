"""A table with every type of column, and the means to run one test on both clients."""

import asyncio
import inspect
from datetime import UTC, datetime, time, timedelta
from uuid import uuid4

import numpy as np
import polars as pl

from lbfnn.client import AsyncClient, AsyncRemoteModel, Client

MODELLED = ["cement", "water", "plant", "cured", "cast", "shift", "lot", "strength"]


def varied(rows=300, seed=0):
    random = np.random.default_rng(seed)
    north = random.random(rows) < 0.5
    cement, water = random.normal(250 + 120 * north, 30), random.normal(180, 15, rows)
    start = datetime(2024, 1, 1, tzinfo=UTC)
    return pl.DataFrame(
        {
            "batch": [f"B-{seed}-{row:05}" for row in range(rows)],
            "cement": cement.round(1),
            "water": water.round(1),
            "plant": np.where(north, "north", "south"),
            "cured": random.random(rows) < 0.3 + 0.4 * north,
            "cast": [start + timedelta(hours=int(h)) for h in random.integers(0, 5000, rows)],
            "shift": [time(int(h), 30) for h in random.integers(6, 20, rows)],
            "lot": np.full(rows, 7.0),
            "strength": (0.1 * cement - 0.2 * water + 45 + random.normal(0, 1, rows)).round(2),
        }
    )


def fresh_name():
    return f"client-{uuid4().hex[:8]}"


class Awaited:
    """Awaits each call of an async client or model, so that it reads like a blocking one."""

    def __init__(self, inner, runner):
        self._inner, self._runner = inner, runner

    def __getattr__(self, name):
        found = getattr(self._inner, name)
        if not inspect.iscoroutinefunction(found):
            return found

        def call(*args, **kwargs):
            result = self._runner.run(found(*args, **kwargs))
            return Awaited(result, self._runner) if isinstance(result, AsyncRemoteModel) else result

        return call


def connected(stack, manner, url, **options):
    if manner == "blocking":
        return stack.enter_context(Client(url, **{"key": "", **options}))
    runner = stack.enter_context(asyncio.Runner())
    client = Awaited(AsyncClient(url, **{"key": "", **options}), runner)
    stack.callback(client.close)
    return client
