"""Jobs end well or with a reason, whatever happens to the processes that run them."""

import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from lbfnn.settings import Settings
from lbfnn.storage.database import Database
from tests.support.processes import Process, Server
from tests.support.tables import SLOW, cloud, line
from tests.support.waiting import gone, until


@pytest.fixture(scope="module")
def shared(new_storage):
    return new_storage()


@pytest.fixture(scope="module")
def api(shared):
    with Server("--no-worker", **shared) as server:
        yield server


@pytest.fixture(scope="module")
def slow(api):
    """Submits a job that takes about a minute."""
    dataset = api.upload(cloud())
    return lambda: api.submit(dataset, **SLOW)


@pytest.fixture
def worker(shared, running):
    return lambda **settings: running(Process("worker", **shared, **settings))


def state(api, job):
    return api.call("GET", f"/v1/jobs/{job['id']}")


def training(api, job):
    return until(lambda: (now := state(api, job))["stage"] not in ("queued", "loading") and now)


def cancel(api, job):
    assert api.call("POST", f"/v1/jobs/{job['id']}/cancel")["status"] == "cancelled"


def test_cancelling_kills_the_work_and_frees_the_worker(api, slow, worker):
    running, job, waiting = worker(job_niceness=3), slow(), slow()
    training(api, job)
    (trainer,) = running.trainers()
    assert trainer.nice() == min(running.process.nice() + 3, 19)
    cancel(api, waiting)
    cancel(api, job)
    until(lambda: gone(trainer), 2)
    assert api.train(line())
    assert state(api, waiting)["started_at"] is None


def test_a_worker_trains_as_many_jobs_at_once_as_it_is_told(api, slow, worker):
    worker(concurrent_jobs=2)
    job = training(api, slow())
    assert api.train(line())
    assert state(api, job)["status"] == "running"
    cancel(api, job)


def test_a_job_that_keeps_crashing_fails_and_blocks_nothing(api, slow, worker):
    running, job = worker(job_attempts=2), slow()
    for attempt in (1, 2):
        until(lambda n=attempt: len(running.events("job started")) == n)
        training(api, job)
        running.trainers()[0].kill()
    error = api.wait(job)["error"]
    assert error["code"] == "job_crashed"
    assert "2 times; the last time, its process ended with status -9" in error["detail"]
    assert api.train(line())


@pytest.mark.parametrize(
    ("limit", "code"),
    [({"job_seconds": 0.5}, "job_timed_out"), ({"job_memory_bytes": "50MB"}, "job_out_of_memory")],
)
def test_a_job_past_a_limit_fails_with_the_reason(api, slow, worker, limit, code):
    worker(**limit)
    error = api.wait(slow())["error"]
    assert error["code"] == code
    assert f"LBFNN_{next(iter(limit)).upper()}" in error["detail"]


def test_a_dead_workers_job_is_taken_up_and_its_training_ends_with_it(api, slow, worker):
    first, job = worker(), slow()
    training(api, job)
    (trainer,) = first.trainers()
    second = worker()
    until(lambda: second.events("worker ready"))
    first.kill()
    until(lambda: gone(trainer), 5)
    assert until(lambda: second.events("job started"), 30)[0]["job"] == job["id"]

    later = slow()  # a job that starts again keeps its place ahead of this one
    training(api, job)  # a process that dies before it has the job is simply replaced
    second.trainers()[0].kill()
    until(lambda: len(second.events("job started")) == 2)
    assert (state(api, job)["status"], state(api, later)["status"]) == ("running", "queued")
    cancel(api, later)
    cancel(api, job)


def test_a_frozen_worker_that_wakes_gives_up_the_job(api, slow, shared, worker):
    first, job = worker(takeover_seconds=2), slow()
    training(api, job)
    with closing(Database(Settings(**shared))) as database, database.write():
        first.process.send_signal(signal.SIGSTOP)  # while it holds no lock
    try:
        second = worker(takeover_seconds=2)
        until(lambda: second.events("job started"))
    finally:
        first.process.send_signal(signal.SIGCONT)
    until(lambda: first.events("job stopped"))
    assert state(api, job)["status"] == "running"
    cancel(api, job)


def test_sigterm_drains_requests_and_hands_jobs_back(api, slow, shared, running):
    server, job = running(Server(**shared, job_attempts=1)), slow()
    training(api, job)
    children = server.process.children(recursive=True)

    def trickle():
        yield b"x,y\n1,2\n"
        until(lambda: not server.accepts())
        yield b"3,4\n"

    with ThreadPoolExecutor() as pool:
        waiting, upload = pool.submit(server.wait, job), pool.submit(server.upload, trickle())
        time.sleep(1)
        assert server.stop() == 0
        assert (waiting.result()["status"], upload.result()["rows"]) == ("running", 2)
    assert state(api, job)["status"] == "queued"
    until(lambda: all(map(gone, children)), 5)
    cancel(api, job)


def test_a_killed_server_comes_back_with_its_jobs_and_the_same_answers(storage, running):
    server = running(Server(**storage))
    ref = server.train(line())
    before, children = server.predict(ref, {"x": 0.3}), server.process.children(recursive=True)
    job = server.submit(server.upload(line(20_000)), params={"components": 30})
    server.kill()
    until(lambda: all(map(gone, children)), 15)
    assert server.start().wait(job)["model"] == f"{job['name']}@1"
    assert server.predict(ref, {"x": 0.3}) == before
    until(lambda: server.descendants("--attached"))[0].kill()
    assert server.train(line())
