"""`auto` beside tree ensembles: recall, and filling gaps."""

import os
import warnings
from collections.abc import Iterator
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
from sklearn.ensemble import ExtraTreesRegressor
from threadpoolctl import threadpool_limits

from benchmarks.accuracy.peers import ENSEMBLES, IMPUTERS, IterativeImputer
from benchmarks.grnn import table
from benchmarks.harness import VERSUS, best_seconds, clusters, print_table, smoke, versus
from benchmarks.workloads import named
from lbfnn import fit

FITTED_ROUNDS, DEFAULT_ROUNDS = 2, 10


def rmse(found: Any, truth: Any) -> float:
    return float(np.sqrt(np.mean((np.asarray(found) - np.asarray(truth)) ** 2)))


def use_cores(peer: Any, cores: int) -> threadpool_limits:
    """Forests take their threads from `n_jobs`, and boosting from OpenMP."""
    if "n_jobs" in peer.get_params():
        peer.set_params(n_jobs=cores)
    return threadpool_limits(cores, "openmp")


def peer_seconds(peer: Any, x: np.ndarray, budget: float) -> float:
    """On all cores or, if that is faster for a single row, on one."""
    times = []
    for cores in (1, os.cpu_count() or 1)[len(x) > 1 :]:
        with use_cores(peer, cores):
            times.append(best_seconds(partial(peer.predict, x), budget=budget))
    return min(times)


def recall(rows: int, queries: int, budget: float, shrunk: dict) -> Iterator[list[str]]:
    """One column from 8 others. A single row is a dict for us, and an array for the peers."""
    train, test = table(rows, 8, 0), table(queries, 8, 1)
    asked, x = test.drop("y"), test.drop("y").to_numpy(order="c")
    peers, errors = {}, {}
    for name, (kind, settings) in ENSEMBLES.items():
        peers[name] = kind(random_state=0, **{k: shrunk.get(k, v) for k, v in settings.items()})
        with use_cores(peers[name], os.cpu_count() or 1):
            peers[name].fit(train.drop("y").to_numpy(), train["y"].to_numpy())
            errors[name] = rmse(peers[name].predict(x[:5000]), test["y"][:5000])
    fastest = {
        count: min((peer_seconds(peer, x[:count], budget), name) for name, peer in peers.items())
        for count in (1, queries)
    }
    for how, targets in {"by default": None, "for this target": ["y"]}.items():
        model = fit(train, targets=targets)
        error = rmse(model.predict(asked[:5000]).predictions["y"], test["y"][:5000])
        for given in (asked[:1].to_dicts(), asked):
            ours = best_seconds(lambda m=model, g=given: m.predict(g).predictions, budget=budget)
            theirs, name = fastest[len(given)]
            work = f"recall of {len(given):,}, trained {how} on {rows:,} × 9"
            check = f"RMSE {error:.3f}, the peer's {errors[name]:.3f}"
            yield versus(work, name, ours, theirs, 2, check)


def imputing(rows: int, queries: int, budget: float, shrunk: dict) -> Iterator[list[str]]:
    """A fifth of the cells are gaps. Each round of the peer costs the same, so few are fitted."""
    truth = clusters(rows + queries, 30, 8)
    gaps = np.random.default_rng(1).random(truth.shape) < 0.2
    train, x = np.split(np.where(gaps, np.nan, truth), [rows])
    settings = {key: shrunk.get(key, value) for key, value in IMPUTERS["leaves of 5"].items()}
    trees = ExtraTreesRegressor(random_state=0, n_jobs=-1, **settings)
    with warnings.catch_warnings(action="ignore"):
        peer = IterativeImputer(trees, max_iter=FITTED_ROUNDS, tol=0).fit(train)
    model, asked = fit(named(train)), named(x)
    ours = best_seconds(lambda: model.impute(asked).rows, budget=budget)
    theirs = best_seconds(partial(peer.transform, x), budget=budget)
    fills = model.impute(asked).rows.to_numpy(), peer.transform(x)
    own, other = (rmse(fill[gaps[rows:]], truth[rows:][gaps[rows:]]) for fill in fills)
    work = f"`impute`, {queries:,} × 30, trained on {rows:,} rows"
    name = f"IterativeImputer, {settings['n_estimators']} extra trees"
    check = f"RMSE {own:.3f}, the peer's {other:.3f}"
    yield versus(work, f"{name}, {FITTED_ROUNDS} rounds", ours, theirs, 5, check)
    theirs, check = theirs * DEFAULT_ROUNDS / FITTED_ROUNDS, "scaled from the row above"
    yield versus(work, f"{name}, its default {DEFAULT_ROUNDS} rounds", ours, theirs, 5, check)


def main(tiny: bool) -> None:
    if tiny:
        shrunk = {"n_estimators": 2, "max_iter": 5}
        parts = recall(100, 200, 0.01, shrunk), imputing(60, 50, 0.01, shrunk)
    else:
        parts = recall(5000, 100_000, 0.7, {}), imputing(2000, 10_000, 1, {})
    print_table(VERSUS, chain.from_iterable(parts))


if __name__ == "__main__":
    main(smoke())
