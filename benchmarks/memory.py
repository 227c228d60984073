"""This process's peak memory, as Linux counts it."""

import ctypes
import gc
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.harness import timed


class Cost(NamedTuple):
    seconds: float
    bytes: int
    result: Any


def peak() -> int:
    return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def cost(work: Callable[[], Any]) -> Cost:
    """One call's time, and how far resident memory rose during it."""
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)  # or the call would reuse freed pages unseen
    Path("/proc/self/clear_refs").write_text("5")  # the peak becomes the present size
    before = peak()
    seconds, result = timed(work)
    return Cost(seconds, peak() - before, result)


def megabytes(size: int) -> str:
    return f"{size / 1e6:,.0f} MB"
