"""`elliptical` beside gmr's recall and scikit-learn's training."""

import os
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain

import numpy as np
from scipy.special import logsumexp
from scipy.stats import multivariate_normal
from sklearn.mixture import GaussianMixture
from threadpoolctl import threadpool_limits

from benchmarks.harness import VERSUS, best_seconds, clusters, print_table, smoke, timed, versus
from benchmarks.workloads import mixture, named
from lbfnn.numerics import em
from lbfnn.numerics.mixture import Mixture
from lbfnn.numerics.network import Layout

FLOOR = 1e-6  # added to each variance: the peer's `reg_covar`, and our `regularization`
TOLERANCE = 1e-3  # of the log likelihood per row, at which both stop
ROUNDS = 4
Parameters = tuple[np.ndarray, np.ndarray, np.ndarray]  # weights, centres, covariances


def standard(rows: int, columns: int, components: int) -> np.ndarray:
    """With unit variances, so that a floor means the same to both sides."""
    z = clusters(rows, columns, components)
    return (z - z.mean(axis=0)) / z.std(axis=0)


def likelihood(z: np.ndarray, found: Parameters) -> float:
    """Per row, by a formula that belongs to neither side."""
    logs = [np.log(w) + multivariate_normal(c, s).logpdf(z) for w, c, s in zip(*found, strict=True)]
    return float(logsumexp(logs, axis=0).mean())


def best_threads(work: Callable[[], object]) -> int:
    """How many BLAS threads suit a peer: one, or one for each core."""

    def seconds(threads: int) -> float:
        with threadpool_limits(threads, "blas"):
            return best_seconds(work, budget=0.1)

    return min((1, os.cpu_count() or 1), key=seconds)


def recall(z: np.ndarray, components: int) -> Iterator[list[str]]:
    """The last column from the others. gmr answers in the batches that suit it best."""
    from gmr import GMM

    model, asked, x = mixture(named(z), components), named(z).drop("y"), z[:, :-1].copy()
    own = model.parameters()
    peer = GMM(components, own["weights"], own["centers"], own["covariances"])

    def answer(batches: int) -> np.ndarray:
        known = np.arange(x.shape[1])
        return np.concatenate([peer.predict(known, part) for part in np.array_split(x, batches)])

    with threadpool_limits(best_threads(partial(answer, 10)), "blas"):
        theirs = min(best_seconds(partial(answer, count), budget=0.5) for count in (1, 10, 40))
    ours = best_seconds(lambda: model.predict(asked).predictions, budget=1)
    gap = np.abs(answer(10)[:, 0] - model.predict(asked).predictions["y"].to_numpy()).max()
    assert gap < 1e-8, f"the answers differ by {gap}"
    work = f"recall, {_size(z, components)}"
    yield versus(work, "gmr", ours, theirs, 30, f"answers differ by {gap:.0e}")


def iteration(z: np.ndarray, components: int) -> Iterator[list[str]]:
    """From the same start. The peer's set-up and closing E step are subtracted from its time."""
    recipe = _recipe(z)
    first = em.start(z, recipe, components, np.random.default_rng(0))
    start = {
        "weights_init": first.weights,
        "means_init": first.centers,
        "precisions_init": np.linalg.inv(first.widths),
    }

    def peer(rounds: int) -> GaussianMixture:
        return GaussianMixture(components, tol=0, reg_covar=FLOOR, max_iter=rounds, **start).fit(z)

    def improve() -> Mixture:
        return em.improve(first, z, recipe, rounds=1 + ROUNDS, tolerance=0)[0]

    with threadpool_limits(best_threads(partial(peer, 1)), "blas"):
        seconds, fitted = timed(partial(peer, 1 + ROUNDS))
        theirs = (seconds - best_seconds(partial(peer, 1), budget=1)) / ROUNDS
    gap = np.abs(improve().centers - fitted.means_).max()
    assert gap < 1e-8, f"the centres differ by {gap}"
    ours, work = best_seconds(improve, budget=1) / (1 + ROUNDS), f"EM round, {_size(z, components)}"
    yield versus(work, "GaussianMixture", ours, theirs, 15, f"centres differ by {gap:.0e}")


def training(z: np.ndarray, components: int, seeds: int, target: int) -> Iterator[list[str]]:
    """Means over seeds. A target is missed if our likelihood falls short by over the tolerance."""
    frame, recipe = named(z), _recipe(z)

    def peer(seed: int, rows: int = len(z), rounds: int = 100) -> Parameters:
        settings = {"tol": TOLERANCE, "reg_covar": FLOOR, "max_iter": rounds, "random_state": seed}
        fitted = GaussianMixture(components, **settings).fit(z[:rows])
        return fitted.weights_, fitted.means_, fitted.covariances_

    def bare(seed: int) -> Parameters:
        first = em.start(z, recipe, components, np.random.default_rng(seed))
        found = em.improve(first, z, recipe, tolerance=TOLERANCE)[0]
        return found.weights, found.centers, found.widths

    def whole(seed: int) -> Parameters:
        found = mixture(frame, components, seed).parameters()
        return found["weights"], found["centers"], found["covariances"]

    def mean(train: Callable[[int], Parameters]) -> np.ndarray:
        runs = [timed(partial(train, seed)) for seed in range(seeds)]
        return np.mean([(seconds, likelihood(z, found)) for seconds, found in runs], axis=0)

    mixture(frame.head(200), 2)  # loads the kernels
    with threadpool_limits(best_threads(partial(peer, 0, 20_000, 2)), "blas"):
        theirs, goal = mean(peer)
    for name, train in {"start and EM": bare, "all of `fit`": whole}.items():
        with threadpool_limits(1, "blas"):  # as in `fit`
            ours, reached = mean(train)
        check = f"log likelihood {reached:.3f}, the peer's {goal:.3f}"
        work, fair = f"{name}, {_size(z, components)}", reached >= goal - TOLERANCE
        yield versus(work, "GaussianMixture", ours, theirs, target, check, fair)


def _recipe(z: np.ndarray) -> em.Recipe:
    return em.Recipe(Layout(z.shape[1], ()), np.full(z.shape[1], FLOOR))


def _size(z: np.ndarray, components: int) -> str:
    return f"{len(z):,} × {z.shape[1]}, {components} components"


def main(tiny: bool) -> None:
    warnings.filterwarnings("ignore", "Best performing initialization did not converge")
    size, large = (4, standard(2000, 9, 4)) if tiny else (32, standard(100_000, 9, 32))
    small, wide = standard(1000, 9, 8), standard(1000, 12, 8) if tiny else standard(20_000, 100, 8)
    parts = (
        recall(large, size),
        iteration(large, size),
        training(large, size, 1 if tiny else 3, 20),
        training(small, 8, 1 if tiny else 10, 3),
        training(wide, 8, 1 if tiny else 3, 3),
    )
    print_table(VERSUS, chain.from_iterable(parts))
    print("\nBeside its start and EM, `fit` reads the table, cross-validates and measures.")


if __name__ == "__main__":
    main(smoke())
