"""The worker process. DBOS is one per process, so this never runs inside the API's."""

import logging
import os
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue
from threading import Event, Thread
from typing import NoReturn, cast

from dbos import DBOS, DBOSConfig

from lbfnn.errors import LbfnnError
from lbfnn.services import receipts
from lbfnn.services.child import Child
from lbfnn.services.store import Store
from lbfnn.settings import Settings
from lbfnn.storage import blobs, queue
from lbfnn.storage.database import translated
from lbfnn.worker import runner
from lbfnn.worker.heartbeat import Heartbeat

POLL_SECONDS = 0.1
SWEEP_SECONDS = 600
LEAVE_SECONDS = 8
log = logging.getLogger(__name__)


class Worker:
    def __init__(self, settings: Settings) -> None:
        self._store = Store(settings)
        self._heartbeat = Heartbeat(self._store)
        self._stopping = Event()
        self._trainers = [
            Child("lbfnn.worker.trainer_tasks", niceness=settings.job_niceness)
            for _ in range(settings.concurrent_jobs)
        ]
        self._idle: SimpleQueue[Child] = SimpleQueue()

    def start(self) -> None:
        for trainer in self._trainers:
            trainer.start()
            self._idle.put(trainer)
        # A step, since a workflow's own body may not enqueue in our transactions.
        step = DBOS.step(name="attempt")(lambda job, number: self._work(job, number))
        DBOS.workflow(name=queue.WORKFLOW)(lambda job, number: step(job, number))
        runner.patiently(self._join)
        self._repeat(self._heartbeat.round, self._heartbeat.seconds)
        self._repeat(self._sweep, SWEEP_SECONDS)
        log.info("worker ready", extra={"worker": self._heartbeat.worker})

    def stop(self) -> None:
        self._stopping.set()
        for trainer in self._trainers:
            trainer.close()
        DBOS.destroy()
        with suppress(LbfnnError):  # then another worker takes the jobs over
            self._heartbeat.leave()
        log.info("worker stopped", extra={"worker": self._heartbeat.worker})

    def _join(self) -> None:
        self._store.prepare()
        self._store.queue.prepare()
        self._heartbeat.beat()
        DBOS.destroy()  # whatever a launch left that an outage cut short
        with translated():
            self._launch_queue()

    def _launch_queue(self) -> None:
        self._store.queue.client.register_queue(
            queue.QUEUE,
            worker_concurrency=len(self._trainers),
            polling_interval_sec=POLL_SECONDS,
            on_conflict="always_update",
        )
        config = self._store.queue.connection() | {
            "name": queue.APPLICATION,
            "application_version": queue.VERSION,
            "executor_id": self._heartbeat.worker,
            "run_migrations": False,
        }
        DBOS(config=cast(DBOSConfig, config))
        DBOS.launch()

    def _work(self, job: str, number: int) -> None:
        trainer = self._idle.get()
        try:
            if not self._stopping.is_set():
                runner.run(self._store, trainer, queue.Attempt(job, number))
        finally:
            self._idle.put(trainer)
        if self._stopping.is_set():
            Event().wait()  # keep the attempt, and the place in the queue, for `leave`

    def _sweep(self) -> None:
        blobs.sweep(self._store.database)
        receipts.sweep(self._store.database)

    def _repeat(self, chore: Callable[[], None], seconds: float) -> None:
        def loop() -> None:
            while not self._stopping.is_set():
                try:
                    chore()
                except LbfnnError as error:
                    log.warning("upkeep put off", extra={"code": error.code})
                except Exception:
                    log.exception("upkeep failed")
                self._stopping.wait(seconds)

        Thread(target=loop, daemon=True).start()


def main(settings: Settings, *, attached: bool = False) -> NoReturn:
    """Work until SIGTERM or SIGINT, or if `attached` until standard input closes."""
    worker = Worker(settings)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    if attached:
        Thread(target=_stop_with_parent, daemon=True).start()
    status = 0
    try:
        worker.start()
        Event().wait()
    except KeyboardInterrupt:
        pass
    except Exception:
        log.exception("worker failed to start")
        status = 1
    for again in (signal.SIGTERM, signal.SIGINT):
        signal.signal(again, signal.SIG_IGN)
    leaving = Thread(target=worker.stop)
    leaving.start()
    leaving.join(LEAVE_SECONDS)
    os._exit(status)  # without waiting for the threads of attempts, which never return


def _stop_with_parent() -> None:
    sys.stdin.read()
    os.kill(os.getpid(), signal.SIGTERM)
