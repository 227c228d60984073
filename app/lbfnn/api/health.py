"""Health checks and metrics."""

from contextlib import suppress
from types import SimpleNamespace

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from starlette.concurrency import run_in_threadpool
from starlette.responses import PlainTextResponse, Response

from lbfnn.api.call import Call
from lbfnn.api.routing import Routes
from lbfnn.errors import Unavailable
from lbfnn.schemas.health import Health
from lbfnn.services import jobs
from lbfnn.services.runtime import Runtime

routes = Routes("health")


def readiness(call: Call) -> tuple[bool, Health]:
    runtime = call.runtime
    if runtime.draining:
        return False, Health(status="draining")
    if not runtime.ready:
        return False, Health(status="starting")
    return True, Health(status="degraded" if runtime.degraded else "ready")


@routes.get("/healthz", needs=None)
async def get_health() -> Health:
    """Answers as long as the process is up."""
    return Health(status="up")


@routes.get("/readyz", needs=None, responses={503: {"model": Health}})
async def get_readiness(call: Call, response: Response) -> Health:
    """200 once the database is migrated and the kernels are compiled."""
    ready, health = readiness(call)
    response.status_code = 200 if ready else 503
    return health


@routes.get("/metrics", needs="predict", response_class=PlainTextResponse)
async def get_metrics(call: Call) -> Response:
    """Prometheus metrics, added up over this server's processes."""
    families = await run_in_threadpool(_database_families, call.runtime)
    families += call.context.meter.families()
    text = generate_latest(SimpleNamespace(collect=lambda: families))
    return Response(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)


def _database_families(runtime: Runtime) -> list[Metric]:
    families: list[Metric] = []
    if not runtime.degraded:
        with suppress(Unavailable):
            families = _job_families(runtime)
    up = GaugeMetricFamily("lbfnn_database_up", "Whether the database answers.", bool(families))
    return [up, *families]


def _job_families(runtime: Runtime) -> list[Metric]:
    by_status = GaugeMetricFamily("lbfnn_jobs", "Jobs in the database.", labels=["status"])
    for status, count in jobs.counts(runtime).items():
        by_status.add_metric([status], count)
    waited, workers = jobs.oldest_queued_seconds(runtime), jobs.count_workers(runtime)
    return [
        by_status,
        GaugeMetricFamily("lbfnn_oldest_queued_seconds", "The longest wait in the queue.", waited),
        GaugeMetricFamily("lbfnn_workers", "Workers on the database.", workers),
    ]
