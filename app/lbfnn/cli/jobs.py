"""`lbfnn jobs`."""

from typing import Annotated, Any

import typer

from lbfnn.cli import show
from lbfnn.cli.options import AsJson, Limit, Url, connect
from lbfnn.errors import Busy

app = typer.Typer(help="Watch and cancel training.", no_args_is_help=True)
Id = Annotated[str, typer.Argument(help="The job's id.")]


@app.command("list")
def list_jobs(
    status: Annotated[
        str | None, typer.Option(help="queued, running, succeeded, failed or cancelled.")
    ] = None,
    dataset: Annotated[str | None, typer.Option(help="A dataset's id.")] = None,
    limit: Limit = None,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """List the jobs, newest first."""
    found = connect(url).jobs(status=status, dataset=dataset, limit=limit)  # type: ignore[arg-type]
    show.result(found, as_json, _table)


@app.command("show")
def show_job(id: Id, url: Url = None, as_json: AsJson = False) -> None:
    """Show a job as it is now."""
    _show(connect(url).job(id), as_json)


@app.command()
def wait(
    id: Id,
    timeout: Annotated[float | None, typer.Option(min=0, help="The most seconds to wait.")] = None,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Wait for a job. The exit code is 0 only if it succeeded."""
    from lbfnn.client.jobs import model_of

    if timeout is None:
        with show.progress_bar() as progress:
            job = connect(url).watch(id, progress)
    else:
        job = connect(url).wait(id, timeout=timeout)
    _show(job, as_json)
    if not job.ended:
        raise Busy("job_unfinished", f"Job {id} is still {job.status}. Wait again.")
    model_of(job)


@app.command()
def cancel(id: Id, url: Url = None, as_json: AsJson = False) -> None:
    """Stop a job that is queued or running."""
    _show(connect(url).cancel(id), as_json)


def _show(job: Any, as_json: bool) -> None:
    show.result(job, as_json, lambda _: _table([job]))


def _table(jobs: list[Any]) -> None:
    def state(job: Any) -> str | None:
        return job.error.detail if job.error else job.model if job.ended else f"{job.progress:.0%}"

    rows = ([job.id, job.name, job.status, state(job), job.created_at] for job in jobs)
    show.table(["id", "name", "status", "result", "created_at"], rows)
