"""`lbfnn serve --demo`: a made-up table of concrete mixes, one model, and two questions."""

import asyncio
import json
import shlex

import numpy as np
import polars as pl

from lbfnn.errors import LbfnnError, NotFound
from lbfnn.model import Model
from lbfnn.schemas.jobs import Job, JobRequest
from lbfnn.schemas.pages import Paging
from lbfnn.schemas.tables import ReadOptions
from lbfnn.services import datasets, jobs
from lbfnn.services.runtime import Runtime
from lbfnn.settings import Settings

NAME = "demo"
QUESTIONS = {
    "Forward: how strong is this mix?": ({"cement": 350, "water": 175, "age": 28}, "strength"),
    "Inverse: how much cement does this strength take?": (
        {"strength": 50, "water": 175, "age": 28},
        "cement",
    ),
}


def table(rows: int = 500) -> pl.DataFrame:
    """Mixes in kg/m³, ages in days and strengths in MPa. None of them was measured.

    Strength falls exponentially with the ratio of water to cement, and grows with age.
    """
    random = np.random.default_rng(0)
    cement = random.uniform(240, 500, rows).round()
    water = random.uniform(145, 205, rows).round()
    age = random.integers(3, 91, rows)
    strength = 115 * 7.0 ** (-water / cement) * age / (4 + 0.85 * age)
    strength = (strength * random.normal(1, 0.03, rows)).round(1)
    return pl.DataFrame({"cement": cement, "water": water, "age": age, "strength": strength})


def run(settings: Settings, url: str) -> None:
    rt = Runtime(settings)  # never started: the server's own has the worker and the kernels
    try:
        model = _model(rt, url)
        shown = [_show(rt, model, url, title, *asked) for title, asked in QUESTIONS.items()]
    except LbfnnError as error:
        print(f"The demo failed: {error}", flush=True)
        return
    finally:
        rt.stop()
    print("", *shown, f"The console is at {url}/ and the API reference at {url}/docs.", sep="\n")
    print("Still serving. Press Ctrl+C to stop.", flush=True)


def _model(rt: Runtime, url: str) -> Model:
    try:
        return rt.models.get(NAME)
    except NotFound:
        print(f"Serving at {url}. Training the model {NAME!r} on a made-up table of mixes.")
        print("The first start compiles the kernels, which takes a minute or so.", flush=True)
    job = asyncio.run(jobs.wait(rt, _job(rt).id, float("inf")))
    if job.model is None:
        raise LbfnnError("demo_failed", job.error.detail if job.error else "It was cancelled.")
    return rt.models.get(job.model)


def _job(rt: Runtime) -> Job:
    """The job that an earlier start left unfinished, or a new one."""
    dataset = _dataset(rt)
    earlier = [job for job in jobs.page(rt, Paging(), dataset=dataset).items if not job.ended]
    return earlier[0] if earlier else jobs.submit(rt, JobRequest(dataset=dataset))


def _dataset(rt: Runtime) -> str:
    if earlier := datasets.page(rt, Paging(limit=1), name=NAME).items:
        return earlier[0].id
    with rt.scratch() as folder:
        table().write_csv(folder / "demo.csv")
        return datasets.create(rt, folder / "demo.csv", name=NAME, options=ReadOptions()).id


def _show(rt: Runtime, model: Model, url: str, title: str, row: dict[str, int], target: str) -> str:
    answer = model.predict([row], targets=[target], include=["std"])
    body = json.dumps({"rows": [row], "targets": [target], "include": ["std"]})
    needs_key = rt.settings.access != "open" and rt.catalog.ever_had_keys
    key = ' -H "Authorization: Bearer $LBFNN_KEY"' if needs_key else ""
    return (
        f"{title}\n"
        f"  curl {url}/v1/models/{NAME}/predict{key} -H 'Content-Type: application/json'"
        f" -d {shlex.quote(body)}\n"
        f"  {target} = {answer.predictions[0][target]:.1f} ± {answer.std[0][target]:.1f}\n"
    )
