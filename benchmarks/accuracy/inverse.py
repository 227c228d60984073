"""Problems with two right answers, of which the mean is neither."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from benchmarks.accuracy.ours import Ours
from benchmarks.accuracy.report import Row, Share

ROWS = 2_000
DRAWS = 400
TOLERANCE = 0.15
LEAST_SHARE = 0.25
FOREARM = 0.8


class Query(NamedTuple):
    given: dict[str, float]
    solutions: dict[str, np.ndarray]
    """Each wanted column's value in the two solutions."""


def inverse(ours: Ours) -> Iterator[Row]:
    """Inverse problems: the share of queries in which both solutions are found.

    `modes` passes if each wanted column's two heaviest modes are within 0.15 of the solutions.
    `sample` passes if at least a quarter of the draws are that near each one, in every column.
    """
    for name, (frame, queries) in {"y = x²": _parabola(), "two-link arm": _arm()}.items():
        model = ours.fit(frame).model
        misses = np.array([_mode_miss(model, query) for query in queries])
        shares = np.array([_drawn_shares(model, query) for query in queries])
        yield {
            "problem": name,
            "queries": len(queries),
            "modes": Share(np.mean(misses <= TOLERANCE)),
            "worst miss": misses.max(),
            "sample": Share(np.mean(shares.min(axis=1) >= LEAST_SHARE)),
            "draws near a solution": Share(shares.sum(axis=1).mean()),
        }


def _mode_miss(model: Any, query: Query) -> float:
    """The greatest distance from a solution to the nearer of its column's two heaviest modes."""
    answer = model.predict([query.given], targets=list(query.solutions), include=["modes"])
    modes = answer.to_dict()["modes"][0]
    return max(
        min(abs(mode["value"] - value) for mode in modes[name][:2])
        for name, values in query.solutions.items()
        for value in values
    )


def _drawn_shares(model: Any, query: Query) -> np.ndarray:
    """The share of draws near each solution: (2,)."""
    draws = model.sample(query.given, n=DRAWS, seed=0).to_frame()
    gaps = [draws[name].to_numpy()[:, None] - values for name, values in query.solutions.items()]
    return (np.abs(gaps).max(axis=0) <= TOLERANCE).mean(axis=0)


def _parabola() -> tuple[pl.DataFrame, list[Query]]:
    random = np.random.default_rng(5)
    x = random.uniform(-3, 3, ROWS)
    frame = pl.DataFrame({"x": x, "y": x**2 + random.normal(0, 0.05, ROWS)})
    roots = np.linspace(0.75, 2.75, 9).tolist()
    return frame, [Query({"y": root**2}, {"x": np.array([-root, root])}) for root in roots]


def _arm() -> tuple[pl.DataFrame, list[Query]]:
    """The hand, as a complex number, is exp(i shoulder) (1 + FOREARM exp(i elbow))."""
    random = np.random.default_rng(6)
    shoulder, elbow = random.uniform(-1.6, 1.6, ROWS), random.uniform(-2.6, 2.6, ROWS)
    hand = np.exp(1j * shoulder) * (1 + FOREARM * np.exp(1j * elbow))
    x, y = random.normal([hand.real, hand.imag], 0.01)
    frame = pl.DataFrame({"shoulder": shoulder, "elbow": elbow, "x": x, "y": y})
    return frame, [_reach(aim, bend) for aim in (-0.4, 0, 0.4) for bend in (1.0, 1.5, 2.0)]


def _reach(aim: float, bend: float) -> Query:
    """The hand in the direction `aim`, with the elbow bent either way."""
    elbow = np.array([-bend, bend])
    arm = 1 + FOREARM * np.exp(1j * elbow)
    hand = complex(abs(arm[0]) * np.exp(1j * aim))
    return Query(
        {"x": hand.real, "y": hand.imag}, {"shoulder": aim - np.angle(arm), "elbow": elbow}
    )
