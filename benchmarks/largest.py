"""`elliptical` and `auto` with their defaults on a very large table, each in a fresh process."""

from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.harness import duration, print_table, smoke, timed, verdict
from benchmarks.memory import megabytes, peak
from benchmarks.workloads import table
from lbfnn import fit


def train(file: Path, variant: str) -> list[str]:
    """The peak is the whole process's, so it includes reading the file."""
    seconds, model = timed(lambda: fit(file, variant=variant))
    size, work = peak(), f"`{variant}`, {model.rows:,} × {len(model.columns)}"
    check = f"held-out R² {model.metrics['y'].r2:.3f}"
    return [work, duration(seconds), megabytes(size), verdict("≤ 4 GB", size <= 4e9), check]


def measure(rows: int) -> Iterator[list[str]]:
    with TemporaryDirectory() as folder:
        file = Path(folder) / "table.parquet"
        table(rows, 10).write_parquet(file)
        for variant in ("elliptical", "auto"):
            with ProcessPoolExecutor(1, get_context("spawn")) as pool:
                yield pool.submit(train, file, variant).result()


if __name__ == "__main__":
    header = ["training from Parquet", "time", "peak memory", "target", "check"]
    print_table(header, measure(100 if smoke() else 5_000_000))
