"""Runs kernels on all the cores that this process may use."""

import math
import os
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

_TASK = 2e6  # multiply-adds that repay handing work to another thread
_MOST_TASKS = 64


@cache
def cores() -> int:
    """`LBFNN_THREADS`, or else the cores allowed by this process's affinity and CPU quota."""
    if chosen := os.environ.get("LBFNN_THREADS"):
        return max(1, int(chosen))
    count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(count or 1, cpu_quota(Path("/sys/fs/cgroup")) or count or 1)


def cpu_quota(cgroup: Path) -> int | None:
    """The cores' worth of time that a container's control group grants, if it sets a limit."""
    for names in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):
        if (cgroup / names[0]).is_file():
            quota, period = " ".join((cgroup / name).read_text() for name in names).split()
            return None if quota in ("max", "-1") else math.ceil(int(quota) / int(period))
    return None


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One pool per process, since a forked child has none of its parent's threads."""
    return ThreadPoolExecutor(cores() - 1, thread_name_prefix="lbfnn-kernel")


def in_parallel(function: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """`function` of each item, in order. The caller works too, so calls may be nested."""
    waiting = deque(enumerate(items))
    if len(waiting) < 2 or cores() == 1:
        return [function(item) for _, item in waiting]
    results: dict[int, R] = {}

    def work() -> None:
        try:
            while task := _take(waiting):
                results[task[0]] = function(task[1])
        finally:
            waiting.clear()  # after a failure, the others stop too

    helpers = [_pool(os.getpid()).submit(work) for _ in range(min(cores(), len(waiting)) - 1)]
    try:
        work()
    finally:
        for helper in helpers:
            if not helper.cancel():
                helper.result()
    return [results[index] for index in range(len(results))]


def _take(waiting: deque[T]) -> T | None:
    try:
        return waiting.popleft()
    except IndexError:
        return None


def spans(count: int, cost: float, multiple: int = 256) -> list[tuple[int, int]]:
    """Cut `count` rows, of `cost` multiply-adds each, into (start, stop) tasks.

    The cuts ignore the number of cores, so sums over them come out the same on any machine.
    """
    size = math.ceil(max(_TASK / cost, count / _MOST_TASKS) / multiple) * multiple
    return [(start, min(start + size, count)) for start in range(0, count, size)]
