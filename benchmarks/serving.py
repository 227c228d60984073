"""Predictions over HTTP from one process, under wrk: `python -m benchmarks.serving`.

The server runs with its defaults: it checks a key, counts metrics and logs every request.
The peer is a FastAPI endpoint that does nothing, on the same uvicorn without a log.
"""

import argparse
import json
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import NamedTuple

import httpx
import polars as pl
from fastapi import FastAPI

from benchmarks.harness import clusters, duration, machine, print_table
from tests.support.processes import Process, Server
from tests.support.tables import SLOW, cloud
from tests.support.waiting import free_port, until

KEY = "benchmark"
PREDICT = "/v1/models/mixture/predict"
_SCRIPT = """
wrk.method, wrk.body = "POST", io.open([[%s]], "rb"):read("*a")
function done(summary, latency)
  local e = summary.errors
  print(summary.requests, summary.duration, latency:percentile(50), latency:percentile(99),
        e.connect + e.read + e.write + e.status + e.timeout)
end
"""

peer = FastAPI()


@peer.post(PREDICT)
async def nothing() -> None:
    return None


class Load(NamedTuple):
    """Requests a second, then seconds: two latencies, and the server's CPU time per request."""

    rate: float
    p50: float
    p99: float
    cpu: float


class Target(NamedTuple):
    process: Process
    url: str
    body: bytes
    headers: tuple[str, ...] = ("Content-Type: application/json",)
    connections: int = 16


def load(target: Target, seconds: int) -> Load:
    folder = target.process.data_dir.parent
    (folder / "body").write_bytes(target.body)
    (folder / "post.lua").write_text(_SCRIPT % (folder / "body"))
    headers = [f"-H{header}" for header in (*target.headers, f"Authorization: Bearer {KEY}")]
    options = ["-t1", f"-c{target.connections}", f"-d{seconds}s", "-T30s", f"-s{folder}/post.lua"]
    before = sum(target.process.process.cpu_times()[:2])
    printed = subprocess.check_output(["wrk", *options, *headers, target.url], text=True)
    cpu = sum(target.process.process.cpu_times()[:2]) - before
    requests, micros, p50, p99, errors = map(float, printed.splitlines()[-1].split())
    assert not errors, printed
    return Load(requests / micros * 1e6, p50 / 1e6, p99 / 1e6, cpu / requests)


def compare(targets: dict[str, Target], seconds: int, rounds: int) -> Iterator[list[str]]:
    """Medians over rounds in which the targets take turns. The first target is the peer."""
    runs = [[load(target, seconds) for target in targets.values()] for _ in range(rounds)]
    loads = [Load(*map(median, zip(*own, strict=True))) for own in zip(*runs, strict=True)]
    for (name, target), own in zip(targets.items(), loads, strict=True):
        figures = f"{own.rate:,.0f}", *map(duration, own[1:]), f"{own.rate / loads[0].rate:.0%}"
        yield [name, str(target.connections), *figures]


def as_json(server: Server, rows: pl.DataFrame) -> Target:
    return Target(server, server.url + PREDICT, json.dumps({"rows": rows.to_dicts()}).encode())


def as_tensors(server: Server, rows: pl.DataFrame) -> Target:
    tensor = {"shape": [len(rows)], "datatype": "FP64"}
    size = {"parameters": {"binary_data_size": 8 * len(rows)}}
    inputs = [{"name": name, **tensor, **size} for name in rows.columns]
    head = json.dumps({"inputs": inputs, "parameters": {"binary_data_output": True}}).encode()
    body = head + b"".join(column.to_numpy().tobytes() for column in rows)
    length = f"Inference-Header-Content-Length: {len(head)}"
    return Target(server, f"{server.url}/v2/models/mixture/infer", body, (length,))


def start_peer(folder: Path) -> tuple[Process, str]:
    port = free_port()
    options = ["--port", port, "--no-access-log", "--no-proxy-headers", "--no-server-header"]
    place = ["--app-dir", Path(__file__).parents[1]]
    uvicorn = (sys.executable, "-m", "uvicorn")
    process = Process("benchmarks.serving:peer", *options, *place, data_dir=folder, program=uvicorn)
    return process, f"http://127.0.0.1:{port}{PREDICT}"


def answers(url: str) -> bool:
    with suppress(httpx.TransportError):
        return httpx.post(url, trust_env=False).is_success
    return False


def during_training(server: Server, one: Target, seconds: int) -> Iterator[list[str]]:
    idle = {target: load(target, seconds) for target in (one._replace(connections=1), one)}
    path = f"/v1/jobs/{server.submit(server.upload(cloud(200_000)), **SLOW)['id']}"
    until(lambda: server.call("GET", path)["progress"] > 0, 300)
    for target, quiet in idle.items():
        busy = load(target, seconds)
        assert server.call("GET", path)["status"] == "running"
        ratio = f"{busy.p99 / quiet.p99:.2f}"
        yield [str(target.connections), duration(quiet.p99), duration(busy.p99), ratio]
    server.call("POST", f"{path}/cancel")


def measure(server: Server, folder: Path, options: argparse.Namespace) -> None:
    table = pl.DataFrame(clusters(5000, 9, 8), schema=list("abcdefghi"))
    sized = {} if options.variant == "auto" else {"components": 32}
    server.train(table.write_csv().encode(), "mixture", variant=options.variant, params=sized)
    known = table.drop("i").select(pl.all().round(4))
    one = as_json(server, known[:1])
    process, url = start_peer(folder / "peer")
    targets = {
        "FastAPI doing nothing": Target(process, url, one.body),
        "1 row, JSON": one,
        "1 row, /v2 binary": as_tensors(server, known[:1]),
        "1,000 rows, JSON": as_json(server, known[:1000]),
        "1,000 rows, /v2 binary": as_tensors(server, known[:1000]),
    }
    alone = {name: targets[name]._replace(connections=1) for name in list(targets)[:2]}
    print(f"{machine()}. One column from 8 others, by `{options.variant}`.\n")
    header = ["request", "connections", "a second", "p50", "p99", "CPU each", "of FastAPI's rate"]
    with process:
        until(lambda: answers(url))
        groups = (compare(group, options.seconds, options.rounds) for group in (targets, alone))
        print_table(header, chain.from_iterable(groups))
    print()
    header = ["connections", "p99 idle", "p99 while training", "ratio"]
    print_table(header, during_training(server, one, options.seconds))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=5, help="of each run")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--variant", choices=["elliptical", "auto"], default="elliptical")
    options = parser.parse_args()
    with TemporaryDirectory() as name:
        folder = Path(name)
        with Server(data_dir=folder / "data", bootstrap_key=KEY, job_niceness=None) as server:
            measure(server, folder, options)


if __name__ == "__main__":
    main()
