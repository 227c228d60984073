"""Calls on training jobs."""

import time
from collections.abc import Mapping, Sequence
from math import inf
from typing import Any, TypedDict, Unpack

from lbfnn.client.bodies import Progress
from lbfnn.client.manners import operation
from lbfnn.client.session import Call, Calls, Sink, once, path_of
from lbfnn.errors import LbfnnError
from lbfnn.schemas.base import validated
from lbfnn.schemas.jobs import Job, JobRequest, JobStatus
from lbfnn.schemas.pages import Page
from lbfnn.schemas.training import Validation, VariantInfo, VariantName

_POLL_SECONDS = 25.0  # less than proxies wait for an answer


class TrainingFailed(LbfnnError):
    """A job failed or was cancelled, so it made no model."""


class TrainingOptions(TypedDict, total=False):
    name: str | None
    variant: VariantName | None
    params: Mapping[str, Any] | None
    columns: Sequence[str] | None
    inputs: Sequence[str] | None
    targets: Sequence[str] | None
    validation: Validation | Mapping[str, Any] | None
    last_rows: int | None


class JobCalls(Calls):
    @operation
    async def variants(self) -> list[VariantInfo]:
        """The networks that can be trained."""
        return (await self._session.get(Call("GET", path_of("variants")), Page[VariantInfo])).items

    @operation
    async def submit(
        self,
        dataset: str,
        *,
        idempotency_key: str | None = None,
        **options: Unpack[TrainingOptions],
    ) -> Job:
        """Queue training on the dataset with this id."""
        body = job_request(dataset, options)
        call = Call("POST", path_of("jobs"), body=body, headers=once(idempotency_key))
        return await self._session.get(call, Job)

    @operation
    async def jobs(
        self,
        *,
        status: JobStatus | None = None,
        dataset: str | None = None,
        limit: int | None = None,
    ) -> list[Job]:
        """Every job, newest first."""
        filters = {"status": status, "dataset": dataset}
        return await self._session.every(path_of("jobs"), Page[Job], limit, **filters)

    @operation
    async def job(self, id: str) -> Job:
        return await self._session.get(Call("GET", path_of("jobs", id)), Job)

    @operation
    async def wait(self, id: str, *, timeout: float | None = None) -> Job:
        """The job once it has ended, in whatever way, or as it is after `timeout` seconds."""
        deadline = time.monotonic() + (inf if timeout is None else timeout)
        while True:
            seconds = min(max(deadline - time.monotonic(), 0), _POLL_SECONDS)
            call = Call("GET", path_of("jobs", id), {"wait": seconds}, silence=seconds)
            job = await self._session.get(call, Job)
            if job.ended or time.monotonic() >= deadline:
                return job
            await self._session.wire.sleep(0.1)  # a server that is stopping answers at once

    @operation
    async def watch(self, id: str, progress: Progress) -> Job:
        """The job once it has ended. Meanwhile `progress` gets the share done and the stage."""
        call = Call("GET", path_of("jobs", id, "events"), silence=_POLL_SECONDS)
        while True:
            await self._session.stream(call, lambda: _reporter(progress))
            if (job := await JobCalls.wait(self, id, timeout=0.5)).ended:
                return job

    @operation
    async def cancel(self, id: str) -> Job:
        """Stop a job that is queued or running."""
        return await self._session.get(Call("POST", path_of("jobs", id, "cancel")), Job)


def job_request(dataset: str, options: Mapping[str, Any]) -> dict[str, Any]:
    given = {name: value for name, value in options.items() if value is not None}
    return validated(JobRequest, {**given, "dataset": dataset}).model_dump(exclude_unset=True)


def model_of(job: Job) -> str:
    """The version that an ended job made."""
    if job.model is not None:
        return job.model
    if job.error is not None:
        raise TrainingFailed(job.error.code, job.error.detail)
    raise TrainingFailed("cancelled", f"Job {job.id} was cancelled.")


def _reporter(progress: Progress) -> Sink:
    rest = b""

    def take(chunk: bytes) -> None:
        nonlocal rest
        *lines, rest = (rest + chunk).split(b"\n")
        for line in lines:
            if line.startswith(b"data:"):
                job = Job.model_validate_json(line.removeprefix(b"data:"))
                progress(job.progress, job.stage)

    return take
