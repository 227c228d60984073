"""Workers show that they live, and take back the jobs of those that have fallen silent."""

import logging
from datetime import datetime

import sqlalchemy as sa

from lbfnn.services import attempts
from lbfnn.services.store import Store
from lbfnn.storage.rows import WorkerRow, new_id, now

SILENT_ROUNDS = 5
log = logging.getLogger(__name__)


class Heartbeat:
    def __init__(self, store: Store) -> None:
        self.worker = new_id()
        self.seconds = store.settings.takeover_seconds / SILENT_ROUNDS
        self._store = store
        self._silence: dict[tuple[str, datetime], int] = {}

    def beat(self) -> None:
        with self._store.database.write(alone=False) as db:
            db.merge(WorkerRow(id=self.worker, seen_at=now()))

    def round(self) -> None:
        # A round that fails forgets all silence: after an outage everyone gets the full time.
        before, self._silence = self._silence, {}
        self.beat()
        taken = self._store.queue.taken()  # first, so that each holder is among the rows below
        with self._store.database.read() as db:
            beats = db.execute(sa.select(WorkerRow.id, WorkerRow.seen_at)).all()
        silence = {(id, seen): before.get((id, seen), -1) + 1 for id, seen in beats}
        living = {id for (id, _), rounds in silence.items() if rounds < SILENT_ROUNDS}
        for id in {id for id, _ in beats} - living:
            log.warning("worker lost", extra={"worker": id})
            self._remove(id)
        for attempt, holder in taken.items():
            if holder not in living:
                self._release(attempt, crash="its worker was lost")
        self._silence = silence

    def leave(self) -> None:
        """Hand back whatever this worker holds. That does not count against the jobs."""
        for attempt, holder in self._store.queue.taken().items():
            if holder == self.worker:
                self._release(attempt, crash=None)
        self._remove(self.worker)

    def _release(self, attempt: attempts.Attempt, *, crash: str | None) -> None:
        if attempts.is_current(self._store, attempt):
            log.info("job handed back", extra={"job": attempt.job, "attempt": attempt.number})
            attempts.hand_back(self._store, attempt, crash=crash)
        self._store.queue.forget(attempt)

    def _remove(self, worker: str) -> None:
        with self._store.database.write(alone=False) as db:
            db.execute(sa.delete(WorkerRow).filter_by(id=worker))
