"""Jobs as users see them: submitted, watched and cancelled."""

import asyncio
import re
import time
from collections.abc import AsyncIterator
from contextlib import suppress
from datetime import timedelta
from typing import get_args

import sqlalchemy as sa
from sqlalchemy.orm import Session

from lbfnn.errors import Busy, Conflict, StorageFull, Unavailable
from lbfnn.model import check_training
from lbfnn.schemas.jobs import UNFINISHED, Job, JobRequest, JobStatus
from lbfnn.schemas.pages import Page, Paging
from lbfnn.schemas.tables import TableSummary
from lbfnn.schemas.training import Training
from lbfnn.services import attempts
from lbfnn.services.datasets import count_parts
from lbfnn.services.receipts import Receipt
from lbfnn.services.runtime import Runtime
from lbfnn.storage import lookup
from lbfnn.storage.queue import Attempt
from lbfnn.storage.rows import DatasetRow, JobRow, WorkerRow, now

QUIET_SECONDS = 10


def submit(rt: Runtime, request: JobRequest, *, idempotency_key: str | None = None) -> Job:
    receipt = Receipt(idempotency_key, Job, request)
    training = Training(**request.model_dump(exclude={"dataset", "name"}))
    rt.queue.prepare()
    with rt.database.write() as db:
        if earlier := receipt.earlier(db):
            return _shape(lookup.require(db, JobRow, earlier.id))
        dataset = lookup.require(db, DatasetRow, request.dataset)
        summary = TableSummary.model_validate(dataset.summary)
        check_training(summary, training, max_columns=rt.settings.max_modelled_columns)
        _check_room(db, rt.settings.max_queued_jobs)
        row = JobRow(
            name=request.name or _model_name(dataset),
            dataset=dataset.id,
            training=training.model_dump(mode="json"),
            summary=dataset.summary,
            parts=count_parts(db, dataset.id),
        )
        db.add(row)
        db.flush()
        rt.queue.enqueue(db, Attempt(row.id, row.attempt))
        return receipt.record(db, _shape(row))


def get(rt: Runtime, id: str) -> Job:
    with rt.database.read() as db:
        job = _shape(lookup.require(db, JobRow, id))
    if job.model:
        rt.catalog.refresh()  # whoever hears of the success can ask this process for the model
    return job


def page(
    rt: Runtime, paging: Paging, *, status: JobStatus | None = None, dataset: str | None = None
) -> Page[Job]:
    with rt.database.read() as db:
        found = lookup.page(db, JobRow, paging, _shape, status=status, dataset=dataset)
    rt.catalog.refresh()
    return found


def cancel(rt: Runtime, id: str) -> Job:
    """End a job now. Its worker sees this within a second, and kills the training process."""
    with rt.database.write() as db:
        row = lookup.require(db, JobRow, id)
        before = row.status
        if before in UNFINISHED:
            attempts.end(row, "cancelled")
        elif before != "cancelled":
            raise Conflict("job_ended", f"The job has already {before}.")
    if before == "queued":
        with suppress(Unavailable, StorageFull):  # then a worker takes it, and passes over it
            rt.queue.forget(Attempt(row.id, row.attempt))
    return _shape(row)


def counts(rt: Runtime) -> dict[str, int]:
    """The number of jobs in each status."""
    query = sa.select(JobRow.status, sa.func.count()).group_by(JobRow.status)
    with rt.database.read() as db:
        found = dict(db.execute(query).all())
    return dict.fromkeys(get_args(JobStatus), 0) | found


def oldest_queued_seconds(rt: Runtime) -> float:
    with rt.database.read() as db:
        oldest = db.scalar(sa.select(sa.func.min(JobRow.created_at)).filter_by(status="queued"))
    return (now() - oldest).total_seconds() if oldest else 0.0


def count_workers(rt: Runtime) -> int:
    lately = WorkerRow.seen_at > now() - timedelta(seconds=rt.settings.takeover_seconds)
    with rt.database.read() as db:
        return db.scalar(sa.select(sa.func.count()).where(lately)) or 0


async def wait(rt: Runtime, id: str, seconds: float) -> Job:
    """The job once it has ended, or as it is when the time is up."""
    return [job async for job in events(rt, id, seconds)][-1]


async def events(rt: Runtime, id: str, seconds: float = float("inf")) -> AsyncIterator[Job]:
    """The job now, at each change and after each quiet spell, until it ends or the server does."""
    started = told = time.monotonic()
    job = await asyncio.to_thread(get, rt, id)
    yield job
    while not (job.ended or rt.draining) and (waited := time.monotonic() - started) < seconds:
        await asyncio.sleep(min(0.02 + waited / 20, 0.25, seconds - waited))
        before = job
        with suppress(Unavailable):
            job = await asyncio.to_thread(get, rt, id)
        if job != before or time.monotonic() - told > QUIET_SECONDS:
            told = time.monotonic()
            yield job


def _check_room(db: Session, most: int) -> None:
    queued = db.scalar(sa.select(sa.func.count()).where(JobRow.status == "queued")) or 0
    if queued >= most:
        detail = f"{queued} jobs are queued, which is the limit. Wait for some, or cancel some."
        raise Busy("queue_full", detail)


def _model_name(dataset: DatasetRow) -> str:
    """The dataset's name, with a hyphen for whatever a model's name cannot hold."""
    return re.sub(r"[^\w.-]+", "-", dataset.name).strip(".-")[:100] or f"model-{dataset.id[:8]}"


def _shape(row: JobRow) -> Job:
    return Job.model_validate(row, from_attributes=True)
