"""Kills the service's processes at random under steady load, and checks that nothing is lost.

    python -m benchmarks.faults sqlite postgres --kills 50

Two API replicas and two workers share one database. PostgreSQL also crashes after every tenth
kill. Clients repeat a request that got no answer, with the same Idempotency-Key.
"""

import argparse
import json
import random
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from datetime import timedelta
from hashlib import sha256
from itertools import count
from pathlib import Path
from threading import Event
from uuid import uuid4

import httpx
import psutil
import sqlalchemy as sa

from lbfnn.model import Model
from lbfnn.settings import Settings
from lbfnn.storage import blobs
from lbfnn.storage.database import Database
from lbfnn.storage.rows import BlobRow, JobRow, PartRow
from tests.support.postgres import Postgres
from tests.support.processes import Process, Server
from tests.support.tables import line
from tests.support.waiting import until

BACKLOG = 3
TRAINING = {"variant": "elliptical", "params": {"components": 200}}


class Load:
    """Clients that write down everything that the service acknowledged."""

    def __init__(self, servers):
        self.servers = servers
        self.stop = Event()
        self.datasets = {}  # id: the digests of its parts, and its rows
        self.jobs = {}  # id: the intercept that its model must have learnt
        self.answers = Counter()

    def ask(self, method, path, **request):
        """An answer from whichever replica gives one. Only an outage is a reason to try again."""
        headers = {"Idempotency-Key": uuid4().hex} if method == "POST" else {}

        def once():
            try:
                http = random.choice(self.servers).http
                response = http.request(method, path, headers=headers, **request)
            except httpx.TransportError:
                self.answers["none"] += 1
                return None
            self.answers[str(response.status_code)] += 1
            assert response.is_success or response.status_code == 503, response.text
            return response if response.is_success else None

        return until(once, 300, path)

    def every(self, kind, **params):
        page = self.ask("GET", f"/v1/{kind}", params=params).json()
        rest = self.every(kind, **params | {"cursor": page["next"]}) if page["next"] else []
        return page["items"] + rest

    def write(self):
        """Upload and append without pause, and keep the workers supplied with jobs."""
        for number in count():
            dataset = self.upload(number)
            if len(self.every("jobs", status="queued")) < BACKLOG:
                job = {"dataset": dataset, "name": f"line-{number % 3}", **TRAINING}
                self.jobs[self.ask("POST", "/v1/jobs", json=job).json()["id"]] = number
            if self.stop.wait(0.2):
                return

    def upload(self, number):
        rows = 120_000 if number % 8 == 7 else 10_000  # the larger file takes two chunks
        parts = [line(size, intercept=number, seed=number) for size in (rows, 50)]
        dataset = self.ask("POST", "/v1/datasets", content=parts[0]).json()["id"]
        self.ask("POST", f"/v1/datasets/{dataset}/rows", content=parts[1])
        self.datasets[dataset] = [sha256(part).digest() for part in parts], rows + 50
        return dataset

    def predict(self):
        while not self.stop.wait(0.05):
            answer = self.ask("POST", "/v1/models/steady/predict", json={"rows": [{"x": 0.5}]})
            assert abs(answer.json()["predictions"][0]["y"] - 2) < 0.05


def strike(kind, servers, workers, chance):
    """Kill one process with no warning, and start what a process manager would start."""
    target = chance.choice(servers if kind == "api" else workers)
    if kind == "training":
        with suppress(psutil.NoSuchProcess):
            until(target.trainers)[0].kill()
    else:
        target.kill()
        target.launch()


def revived(server):
    """Whether a server is ready. One that gave up starting in an outage is started again."""
    if server.process.poll() is not None:
        server.launch()
    with suppress(httpx.TransportError):
        return server.http.get("/readyz").is_success


def await_work(load, chance):
    """Wait until a job is being trained, so that a kill has something to break."""
    until(lambda: any(job["progress"] > 0 for job in load.every("jobs", status="running")), 300)
    time.sleep(chance.uniform(0, 2))


def check_datasets(load, database):
    stored = {dataset["id"]: dataset["rows"] for dataset in load.every("datasets")}
    assert stored == {id: rows for id, (_, rows) in load.datasets.items()}
    for id, (digests, rows) in load.datasets.items():
        with database.read() as db:
            parts = db.scalars(sa.select(PartRow).filter_by(dataset=id).order_by("number")).all()
        assert [sha256(blobs.read(database, part.original)).digest() for part in parts] == digests
        last = load.ask("GET", f"/v1/datasets/{id}/rows", params={"offset": rows - 51}).json()
        assert len(last["items"]) == 51


def check_models(load):
    jobs = [job for job in load.every("jobs") if job["name"] != "steady"]
    assert sorted(job["id"] for job in jobs) == sorted(load.jobs)
    assert all(job["model"] or job["error"]["code"] == "job_crashed" for job in jobs)
    made = sorted((job["id"], job["model"]) for job in jobs if job["status"] == "succeeded")
    models = [model for model in load.every("models") if model["name"] != "steady"]
    assert sorted((model["job"], model["model"]) for model in models) == made
    for job, ref in made:
        model = Model.from_bytes(load.ask("GET", f"/v1/models/{ref}/export").content)
        assert abs(model.predict([{"x": 0.5}]).predictions[0]["y"] - 1 - load.jobs[job]) < 0.05
    return Counter(job["status"] for job in jobs)


def check_blobs(database, expected):
    """Sweep, and say how many orphans there were."""
    with database.read() as db:
        before = db.scalar(sa.select(sa.func.count(BlobRow.id)))
    blobs.sweep(database, age=timedelta(0))
    with database.read() as db:
        assert db.scalar(sa.select(sa.func.count(BlobRow.id))) == expected
    return before - expected


def check(load, database):
    until(lambda: all(job["finished_at"] for job in load.every("jobs")), 600, "every job to end")
    check_datasets(load, database)
    statuses = check_models(load)
    orphans = check_blobs(database, 4 * len(load.datasets) + statuses["succeeded"] + 1)
    with database.read() as db:
        again = db.scalar(sa.select(sa.func.sum(JobRow.attempt - 1)))
    return {
        "datasets": len(load.datasets),
        "jobs": statuses,
        "jobs started again": int(again),
        "orphan blobs swept": orphans,
        "answers by status": load.answers,
    }


def disturb(load, workers, postgres, kills, seed):
    chance = random.Random(seed)
    kinds = (["api", "worker", "training"] * kills)[:kills]
    chance.shuffle(kinds)
    faults = Counter(kinds)
    for number, kind in enumerate(kinds, 1):
        await_work(load, chance)
        strike(kind, load.servers, workers, chance)
        if postgres and (number % 10 == 0 or number == kills):
            postgres.stop()
            time.sleep(chance.uniform(0, 3))
            postgres.start()
            faults["postgres"] += 1
            until(lambda: all(map(revived, load.servers)))
    return faults


def run(kind, folder, *, kills, seed=0, **settings):
    """The run's figures. A broken promise is an AssertionError."""
    with ExitStack() as stack:
        postgres = stack.enter_context(Postgres(durable=True)) if kind == "postgres" else None
        storage = {"data_dir": folder / "data", "database_url": postgres and postgres.url()}
        workers = [stack.enter_context(Process("worker", **storage, **settings)) for _ in "ab"]
        servers = [stack.enter_context(Server("--no-worker", **storage)) for _ in "ab"]
        servers[0].train(line(), "steady")
        servers[0].call("DELETE", f"/v1/datasets/{Load(servers).every('datasets')[0]['id']}", 204)
        load = Load(servers)
        with ThreadPoolExecutor() as pool:
            clients = [pool.submit(load.write), pool.submit(load.predict)]
            try:
                faults = disturb(load, workers, postgres, kills, seed)
            finally:
                load.stop.set()
                for client in clients:
                    client.result()
        database = Database(Settings(**storage))
        stack.callback(database.close)
        return {"database": kind, "faults": faults, **check(load, database)}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("databases", nargs="+", choices=["sqlite", "postgres"])
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    for kind in arguments.databases:
        started = time.monotonic()
        with tempfile.TemporaryDirectory() as folder:
            figures = run(kind, Path(folder), kills=arguments.kills, seed=arguments.seed)
        print(json.dumps(figures | {"seconds": round(time.monotonic() - started)}), flush=True)


if __name__ == "__main__":
    main()
