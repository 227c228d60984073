"""Uploading a large CSV file, against polars alone: `python -m benchmarks.upload`.

The peer reads the file and writes it as Parquet. The server also receives it, works out how to
read it, summarises its columns, and stores both forms in SQLite. It needs curl.
"""

import argparse
import subprocess
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
import psutil

from benchmarks.harness import clusters, duration, machine, print_table
from tests.support.processes import Server
from tests.support.tables import line

MB = 10**6


def write_table(file: Path, megabytes: int) -> None:
    """Nine columns of numbers and one of labels, at about 69 bytes a row."""
    rows = megabytes * MB // 69
    plant = np.random.default_rng(0).choice(["north", "south", "east", "west"], rows)
    table = pl.DataFrame(clusters(rows, 9, 8), schema=list("abcdefghi"))
    table.with_columns(plant=plant).write_csv(file, float_precision=4)


def polars_seconds(file: Path) -> float:
    began = time.perf_counter()
    pl.read_csv(file).write_parquet(file.with_suffix(".parquet"))
    return time.perf_counter() - began


def start_upload(server: Server, file: Path, multipart: bool) -> subprocess.Popen[bytes]:
    body = ["--form", f"file=@{file}"] if multipart else ["--request", "POST", "-T", str(file)]
    command = ["curl", "--silent", "--fail", "--noproxy", "*", *body, f"{server.url}/v1/datasets"]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL)


def upload_seconds(server: Server, file: Path, multipart: bool) -> float:
    began = time.perf_counter()
    assert start_upload(server, file, multipart).wait() == 0, server.log()[-2000:]
    return time.perf_counter() - began


def memory(processes: list[psutil.Process]) -> int:
    total = 0
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            total += process.memory_info().rss
    return total


def meanwhile(server: Server, file: Path) -> Iterator[list[str]]:
    """A further upload, during which one client predicts every 5 ms and memory is sampled."""
    processes = [server.process, *server.descendants("lbfnn.services.reader_tasks")]
    server.predict("line", {"x": 0.5})
    sizes, waits, upload = [memory(processes)], [], start_upload(server, file, multipart=False)
    while upload.poll() is None:
        began = time.perf_counter()
        server.predict("line", {"x": 0.5})
        waits.append(time.perf_counter() - began)
        sizes.append(memory(processes))
        time.sleep(0.005)
    assert upload.returncode == 0
    yield ["memory of the server and its reader, before", f"{sizes[0] / MB:,.0f} MB"]
    yield ["the same, at the peak", f"{max(sizes) / MB:,.0f} MB"]
    yield ["predictions answered", str(len(waits))]
    yield ["their median time", duration(median(waits))]
    yield ["their longest time", duration(max(waits))]


def measure(server: Server, file: Path, rounds: int) -> None:
    server.train(line(), "line")
    ways = {
        "polars alone": lambda: polars_seconds(file),
        "upload as the body": lambda: upload_seconds(server, file, multipart=False),
        "upload as a form": lambda: upload_seconds(server, file, multipart=True),
    }
    runs = [[way() for way in ways.values()] for _ in range(rounds)]
    times = [median(own) for own in zip(*runs, strict=True)]
    print(f"{machine()}. A CSV file of {file.stat().st_size / MB:.0f} MB.\n")
    print_table(
        ["way", "time", "ratio"],
        ([name, duration(t), f"{t / times[0]:.2f}"] for name, t in zip(ways, times, strict=True)),
    )
    print()
    print_table(["during an upload", "figure"], meanwhile(server, file))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=100)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    with TemporaryDirectory() as name:
        file = Path(name) / "table.csv"
        write_table(file, options.megabytes)
        with Server(data_dir=Path(name) / "data") as server:
            measure(server, file, options.rounds)


if __name__ == "__main__":
    main()
