"""Timing and reporting that the benchmarks share."""

import argparse
import os
import platform
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TypeVar

import numpy as np
from threadpoolctl import threadpool_info

T = TypeVar("T")
CACHE = Path(__file__).parent / ".cache"
VERSUS = ["work", "peer", "lbfnn", "the peer", "ratio", "target", "check"]


def smoke() -> bool:
    """Whether this part's command line asks for tiny sizes."""
    parser = argparse.ArgumentParser()
    parser.add_argument("--smoke", action="store_true", help="shrink every size")
    return parser.parse_args().smoke


def best_seconds(work: Callable[[], object], *, budget: float = 2.0, most: int = 1000) -> float:
    """The least time of several calls. The first warms up, unless it alone uses the budget."""
    times: list[float] = []
    while len(times) < most and sum(times) < budget:
        times.append(timed(work)[0])
    return min(times)


def timed(work: Callable[[], T]) -> tuple[float, T]:
    """The seconds that one call takes, and its result."""
    started = time.perf_counter()
    result = work()
    return time.perf_counter() - started, result


def duration(seconds: float) -> str:
    for unit, size in (("s", 1), ("ms", 1e-3)):
        if seconds >= size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds * 1e6:.3g} µs"


def machine() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = [line.split(":")[1].strip() for line in lines if line.startswith("model name")]
    processor = names[0] if names else platform.processor()
    found = (pool for pool in threadpool_info() if pool["user_api"] == "blas")
    blas = next((f"{p['internal_api']} ({p.get('architecture', 'default')})" for p in found), "?")
    return f"{processor}, {os.cpu_count()} cores, Python {platform.python_version()}, BLAS {blas}"


def verdict(target: str, met: bool) -> str:
    return f"{target}: {'met' if met else '**missed**'}"


def versus(
    work: str, peer: str, ours: float, theirs: float, target: float, check: str, fair: bool = True
) -> list[str]:
    """A row under `VERSUS`. The target is a least ratio, and only a `fair` race meets it."""
    ratio = theirs / ours
    outcome = verdict(f"≥ {target:g}", fair and ratio >= target)
    return [work, peer, duration(ours), duration(theirs), f"{ratio:.2f}", outcome, check]


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Markdown, a row at a time as each is measured."""
    print(f"| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)


def clusters(rows: int, columns: int, components: int, seed: int = 0) -> np.ndarray:
    """Rows from overlapping Gaussians, each with its own random covariance."""
    rng = np.random.default_rng(seed)
    owners, z = rng.integers(components, size=rows), rng.standard_normal((rows, columns))
    for k in range(components):
        root = rng.standard_normal((columns, columns)) / np.sqrt(columns) + 0.5 * np.eye(columns)
        z[owners == k] = z[owners == k] @ root + 1.5 * rng.standard_normal(columns)
    return z
