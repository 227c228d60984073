"""A large table as Arrow and as Parquet over HTTP, beside the same call to the library."""

from collections.abc import Iterator

import polars as pl

from benchmarks.harness import best_seconds, duration, print_table, smoke, verdict
from benchmarks.interfaces import WAYS, Interfaces, interfaces, serve
from benchmarks.workloads import QUERIES, mixture, table, trained

READERS = {"Arrow": pl.read_ipc_stream, "Parquet": pl.read_parquet}


def compare(ways: Interfaces, rows: pl.DataFrame, budget: float) -> Iterator[list[str]]:
    """Over HTTP, from the request's first byte to the answer's last. The client also encodes."""
    query = QUERIES["predict"]
    local = WAYS["frame"](ways, query, rows)
    expected, library = local()["y"], best_seconds(local, budget=budget)
    for name in (*READERS, "client, frame"):
        work = WAYS[name](ways, query, rows)
        gap = (READERS.get(name, pl.DataFrame)(work())["y"] - expected).abs().max()
        assert gap < 1e-9, f"the answers differ by {gap}"
        seconds = best_seconds(work, budget=budget)
        outcome = verdict("≤ 2", seconds <= 2 * library) if name in READERS else ""
        times = duration(seconds), duration(library), f"{seconds / library:.2f}"
        yield [f"`{ways.model.variant}`, {len(rows):,} rows", name, *times, outcome]


def measure(count: int, learned: int, budget: float) -> Iterator[list[str]]:
    frame = table(count, 9)
    with serve() as server:
        for model in (mixture(frame[:learned]), trained(frame[:learned], "auto")):
            with interfaces(server, model) as ways:
                yield from compare(ways, frame.drop("y"), budget)


if __name__ == "__main__":
    sizes = (1000, 100, 0.01) if smoke() else (1_000_000, 2000, 1.0)
    header = ["one column from 8", "as", "over HTTP", "the library", "ratio", "target"]
    print_table(header, measure(*sizes))
