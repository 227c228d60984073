"""Prometheus metrics that belong to one application and add up over its processes.

The client library's own multi-process mode is global to a process, and so cannot keep two
applications apart. Here each one counts in plain dictionaries, and shares them through files.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import accumulate
from pathlib import Path
from uuid import uuid4

import orjson
from prometheus_client.core import CounterMetricFamily, HistogramMetricFamily, Metric

BUCKETS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60)

Tally = defaultdict[tuple[str, ...], list[float]]


class Meter:
    """The counts of one process. Only the event loop's thread touches them."""

    def __init__(self, folder: Path | None) -> None:
        self._file = folder / f"{uuid4().hex}.json" if folder else None
        self._changed = False
        self._requests = _tally(len(BUCKETS) + 2)  # each bucket, the rest, and the sum of seconds
        self._rows = _tally(2)  # all rows, and the extrapolating ones

    def count_request(self, method: str, route: str, status: int, seconds: float) -> None:
        counts = self._requests[method, route, str(status)]
        counts[bisect_left(BUCKETS, seconds)] += 1
        counts[-1] += seconds
        self._changed = True

    def count_rows(self, model: str, rows: int, extrapolating: int) -> None:
        if rows:
            counts = self._rows[(model,)]
            counts[0] += rows
            counts[1] += extrapolating

    def share(self) -> None:
        """Show the other processes what this one has counted."""
        if self._file and self._changed:
            draft = self._file.with_suffix(".draft")
            draft.write_bytes(
                orjson.dumps([list(self._requests.items()), list(self._rows.items())])
            )
            draft.replace(self._file)
            self._changed = False

    def families(self) -> list[Metric]:
        requests, rows = self._totals()
        return [*_request_families(requests), *_row_families(rows)]

    def _totals(self) -> tuple[Tally, Tally]:
        if not self._file:
            return self._requests, self._rows
        # Reading files alone, those of ended processes too, keeps a total from ever falling.
        self.share()
        requests, rows = _tally(len(BUCKETS) + 2), _tally(2)
        for file in self._file.parent.glob("*.json"):
            for total, part in zip((requests, rows), orjson.loads(file.read_bytes()), strict=True):
                _add(total, part)
        return requests, rows


def _tally(size: int) -> Tally:
    return defaultdict(lambda: [0] * size)


def _add(total: Tally, part: Iterable[tuple[Iterable[str], list[float]]]) -> None:
    for labels, counts in part:
        key = tuple(labels)
        total[key] = [a + b for a, b in zip(total[key], counts, strict=True)]


def _request_families(requests: Tally) -> Iterator[Metric]:
    answered = CounterMetricFamily(
        "lbfnn_requests", "Requests answered.", labels=["method", "route", "status"]
    )
    for labels, counts in requests.items():
        answered.add_metric(labels, sum(counts[:-1]))
    yield answered
    latency = HistogramMetricFamily(
        "lbfnn_request_duration_seconds", "Time taken to answer.", labels=["method", "route"]
    )
    by_route = _tally(len(BUCKETS) + 2)
    _add(by_route, ((labels[:2], counts) for labels, counts in requests.items()))
    bounds = [*map(str, map(float, BUCKETS)), "+Inf"]
    for labels, counts in by_route.items():
        buckets = list(zip(bounds, accumulate(counts[:-1]), strict=True))
        latency.add_metric(labels, buckets, counts[-1])
    yield latency


def _row_families(rows: Tally) -> Iterator[Metric]:
    kinds = [
        ("lbfnn_rows", "Rows answered."),
        ("lbfnn_extrapolating_rows", "Rows answered that were unlike the training rows."),
    ]
    for index, (name, meaning) in enumerate(kinds):
        family = CounterMetricFamily(name, meaning, labels=["model", "version"])
        for (ref,), counts in rows.items():
            family.add_metric(ref.split("@"), counts[index])
        yield family
