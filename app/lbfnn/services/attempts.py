"""Jobs as workers see them. An attempt may run twice or late, so each write checks it first."""

from pathlib import Path
from typing import NamedTuple

import sqlalchemy as sa
from sqlalchemy.orm import Session

from lbfnn.schemas.jobs import UNFINISHED, JobError, JobStatus
from lbfnn.services import versions
from lbfnn.services.catalog import announce
from lbfnn.services.store import Store
from lbfnn.storage import blobs
from lbfnn.storage.queue import Attempt
from lbfnn.storage.rows import JobRow, Json, PartRow, now


class Assignment(NamedTuple):
    training: Json
    summary: Json
    parts: list[str]


def begin(store: Store, attempt: Attempt) -> Assignment | None:
    """Mark the job as running and say what to train, unless the attempt is out of date."""
    with store.database.write() as db:
        row = _current(db, attempt)
        if row is None or row.summary is None:
            return None
        row.status, row.stage, row.started_at = "running", "loading", now()
        parts = sa.select(PartRow.parquet).filter_by(dataset=row.dataset).order_by(PartRow.number)
        return Assignment(row.training, row.summary, list(db.scalars(parts.limit(row.parts))))


def is_current(store: Store, attempt: Attempt) -> bool:
    with store.database.read() as db:
        return db.scalar(sa.select(JobRow.id).where(_is(attempt))) is not None


def report(store: Store, attempt: Attempt, progress: float, stage: str) -> None:
    with store.database.write(alone=False) as db:
        db.execute(sa.update(JobRow).where(_is(attempt)).values(progress=progress, stage=stage))


def succeed(store: Store, attempt: Attempt, file: Path, description: Json) -> None:
    """Publish the model and end the job, both or neither."""
    with blobs.staging(store.database) as staged:
        blob = staged.store(file)
        with store.database.write() as db:
            if row := _current(db, attempt):
                model = versions.add(db, row.name, blob, description, job=row)
                row.model, row.progress = versions.ref(model), 1.0
                end(row, "succeeded")
                announce(db)


def fail(store: Store, attempt: Attempt, error: JobError) -> None:
    with store.database.write() as db:
        if row := _current(db, attempt):
            end(row, "failed", error)


def hand_back(store: Store, attempt: Attempt, *, crash: str | None = None) -> bool:
    """Queue the job again, or fail it if it keeps crashing. False if the attempt was over."""
    with store.database.write() as db:
        row = _current(db, attempt)
        if row is None:
            return False
        row.crashes += crash is not None and row.status == "running"
        if row.crashes >= store.settings.job_attempts:
            detail = (
                f"Training crashed {row.crashes} times; the last time, {crash}. "
                "Check the worker's memory and its log."
            )
            end(row, "failed", JobError(code="job_crashed", detail=detail))
        else:
            row.status, row.stage, row.progress, row.started_at = "queued", "queued", 0.0, None
            row.attempt += 1
            store.queue.enqueue(db, Attempt(row.id, row.attempt))
        return True


def end(row: JobRow, status: JobStatus, error: JobError | None = None) -> None:
    row.status, row.stage = status, "done" if status == "succeeded" else status
    row.error = error.model_dump() if error else None
    row.summary, row.finished_at = None, now()


def _is(attempt: Attempt) -> sa.ColumnElement[bool]:
    unfinished = JobRow.status.in_(UNFINISHED)
    return sa.and_(JobRow.id == attempt.job, JobRow.attempt == attempt.number, unfinished)


def _current(db: Session, attempt: Attempt) -> JobRow | None:
    return db.scalar(sa.select(JobRow).where(_is(attempt)))
