"""Training jobs, and the variants that they can train."""

from typing import Annotated

from fastapi import Query
from starlette.concurrency import run_in_threadpool
from starlette.responses import Response, StreamingResponse

from lbfnn.api.call import Call
from lbfnn.api.routing import Routes
from lbfnn.api.v1.parameters import IdempotencyKey
from lbfnn.model import variants
from lbfnn.schemas.jobs import Job, JobRequest, JobStatus
from lbfnn.schemas.pages import Page, Paging
from lbfnn.schemas.training import VariantInfo
from lbfnn.services import jobs

routes = Routes("jobs")

_EVENTS = "text/event-stream"
_JOB_AS_TEXT = {
    "type": "string",
    "contentMediaType": "application/json",
    "contentSchema": {"$ref": "#/components/schemas/Job"},
}
_EVENT = {"type": "object", "properties": {"data": _JOB_AS_TEXT}, "required": ["data"]}

Wait = Annotated[
    float, Query(ge=0, allow_inf_nan=False, description="Seconds to wait for the job to end.")
]


class JobFilter(Paging):
    status: JobStatus | None = None
    dataset: str | None = None


@routes.get("/v1/variants", needs="predict")
def list_variants() -> Page[VariantInfo]:
    """The networks that can be trained, each with the JSON schema of its `params`."""
    return Page[VariantInfo](items=variants(), next=None)


@routes.post("/v1/jobs", needs="train", status_code=202, errors=[404, 429])
def create_job(call: Call, response: Response, body: JobRequest, key: IdempotencyKey) -> Job:
    """Train a model in the background, on the rows that the dataset has now."""
    job = jobs.submit(call.runtime, body, idempotency_key=key)
    response.headers["Location"] = call.link(f"/v1/jobs/{job.id}")
    return job


@routes.get("/v1/jobs", needs="train")
def list_jobs(call: Call, query: Annotated[JobFilter, Query()]) -> Page[Job]:
    return jobs.page(call.runtime, query, status=query.status, dataset=query.dataset)


@routes.get("/v1/jobs/{id}", needs="train")
async def get_job(call: Call, id: str, wait: Wait = 0) -> Job:
    """The job once it has ended, or as it is when `wait` is up."""
    return await jobs.wait(call.runtime, id, min(wait, call.context.settings.max_wait_seconds))


@routes.get(
    "/v1/jobs/{id}/events",
    needs="train",
    response_class=Response,
    responses={200: {"content": {_EVENTS: {"schema": _EVENT}}}},
)
async def watch_job(call: Call, id: str) -> Response:
    """Server-sent events, each with the job as JSON: now, at every change, and at its end."""
    await run_in_threadpool(jobs.get, call.runtime, id)  # a 404 cannot follow the first event
    events = (f"data: {job.model_dump_json()}\n\n" async for job in jobs.events(call.runtime, id))
    unbuffered = {"Cache-Control": "no-cache", "X-Accel-Buffering": "no"}
    return StreamingResponse(events, headers=unbuffered, media_type=_EVENTS)


@routes.post("/v1/jobs/{id}/cancel", needs="train", errors=[409])
def cancel_job(call: Call, id: str) -> Job:
    """Stop a job that is queued or running."""
    return jobs.cancel(call.runtime, id)
