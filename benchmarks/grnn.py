"""`grnn` beside its peers: recall, the width search, and memory on a large table.

python -m benchmarks.grnn [recall] [search] [million] [--memory TABLE.csv]
"""

import argparse
import resource
import time
import warnings
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import polars as pl

from benchmarks.harness import best_seconds, duration, machine, print_table
from lbfnn import fit

_PEER_CELLS = (250_000, 4_000_000, 40_000_000)  # sizes of kernel matrix tried for each peer


def table(rows: int, inputs: int, seed: int) -> pl.DataFrame:
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((rows, inputs))
    y = np.sin(2 * x[:, 0]) + 0.5 * x[:, 1] ** 2 + rng.normal(0, 0.1, rows)
    return pl.DataFrame(x, [f"x{j}" for j in range(inputs)], orient="row").with_columns(y=y)


def peers(train: pl.DataFrame, width: float) -> dict:
    """Functions from a matrix of inputs to eq. 4's answers."""
    from sklearn.metrics.pairwise import rbf_kernel

    with warnings.catch_warnings(action="ignore"):
        from pyGRNN import GRNN

    x, y = train.drop("y").to_numpy(order="c"), train["y"].to_numpy()
    y_and_ones = np.column_stack([y, np.ones(len(y))])

    def through_rbf_kernel(asked: np.ndarray) -> np.ndarray:
        sums = rbf_kernel(asked, x, gamma=0.5 / width**2) @ y_and_ones
        return sums[:, 0] / sums[:, 1]

    network = GRNN(sigma=width, calibration="none").fit(x, y)
    return {"pyGRNN": network.predict, "rbf_kernel": through_rbf_kernel}


def recall(rows: int, queries: int, inputs: int, width: float) -> Iterator[list[object]]:
    """Each peer answers in the batches that suit it best."""
    train, asked = table(rows, inputs, 0), table(queries, inputs, 1).drop("y")
    model = fit(train, variant="grnn", params={"width": width, "standardize": False})
    found, x = model.predict(asked).predictions["y"].to_numpy(), asked.to_numpy(order="c")
    ours = best_seconds(lambda: model.predict(asked).predictions)
    for name, peer in peers(train, width).items():

        def answer(cells: int, peer=peer) -> np.ndarray:
            size = max(cells // rows, 1)
            return np.concatenate([peer(x[at : at + size]) for at in range(0, queries, size)])

        theirs = min(best_seconds(lambda c=c: answer(c), budget=0.7) for c in _PEER_CELLS)
        gap = np.nanmax(np.abs(answer(_PEER_CELLS[1]) - found))
        work = f"recall, {queries:,} queries × {rows:,} rows, {inputs} inputs"
        yield _row(work, name, ours, theirs, f"answers differ by {gap:.0e}")


def search(rows: int = 500, inputs: int = 4) -> Iterator[list[object]]:
    """Both choose a width for each input by leave-one-out error. Ours is the whole of `fit`."""
    from statsmodels.nonparametric.kernel_regression import KernelReg

    train, test = table(rows, inputs, 0), table(2000, inputs, 1)
    ours = best_seconds(lambda: fit(train, variant="grnn", targets=["y"]), budget=4)
    error = fit(train, variant="grnn", targets=["y"]).evaluate(test).metrics["y"].rmse
    started = time.perf_counter()
    with warnings.catch_warnings(action="ignore"):
        peer = KernelReg(train["y"].to_numpy(), train.drop("y").to_numpy(), "c" * inputs, "lc")
        theirs = time.perf_counter() - started
        misses = peer.fit(test.drop("y").to_numpy())[0] - test["y"].to_numpy()
    note = f"test RMSE {error:.3f}, the peer's {np.sqrt(np.nanmean(misses**2)):.3f}"
    yield _row(f"width search, {rows:,} rows, {inputs} inputs", "KernelReg", ours, theirs, note)


def _row(work: str, peer: str, ours: float, theirs: float, note: str) -> list[object]:
    return [work, peer, duration(ours), duration(theirs), f"{theirs / ours:.1f}", note]


def memory(path: str) -> str:
    """Train with the width search, answer the last column of 20,000 rows, and give the peak."""
    frame, started = pl.read_csv(path, infer_schema_length=None), time.perf_counter()
    model = fit(frame, variant="grnn")
    trained = time.perf_counter()
    model.predict(frame.sample(20_000, with_replacement=True), targets=frame.columns[-1:])
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return (
        f"{len(frame):,} × {frame.width}: trained in {duration(trained - started)}, answered "
        f"20,000 rows in {duration(time.perf_counter() - trained)}, peak memory {peak:.0f} MB"
    )


def main() -> None:
    parts = {
        "recall": lambda: [*recall(2000, 20_000, 8, 0.5), *recall(20_000, 2000, 8, 0.5)],
        "search": search,
        "million": lambda: recall(1_000_000, 500, 2, 0.05),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"some of {', '.join(parts)}; by default all")
    parser.add_argument("--memory", metavar="TABLE.csv", help="measure peak memory on this table")
    arguments = parser.parse_args()
    print(machine())
    if arguments.memory:
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            print(pool.submit(memory, arguments.memory).result())
    if chosen := arguments.parts or ([] if arguments.memory else list(parts)):
        header = ["work", "peer", "lbfnn", "the peer", "ratio", "check"]
        print_table(header, (row for name in chosen for row in parts[name]()))


if __name__ == "__main__":
    main()
