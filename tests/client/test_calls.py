"""Both clients against a real server."""

import inspect
import re
import subprocess
import sys
import tracemalloc

import httpx
import polars as pl
import pytest

from lbfnn import Client, fit, load
from lbfnn.api.app import ROUTES
from lbfnn.client import TrainingFailed, session
from lbfnn.client.jobs import TrainingOptions
from lbfnn.errors import Conflict, Forbidden, InvalidInput, NotFound, TooLarge, Unauthorized
from tests.client.support import fresh_name, varied
from tests.support.processes import QUICK, Server
from tests.support.tables import SLOW, cloud, line


def test_training_on_a_file(client, tmp_path):
    name, seen = fresh_name(), []
    (path := tmp_path / f"{name}.csv").write_bytes(line())
    model = client.train(path, progress=lambda *step: seen.append(step), **QUICK)
    assert model.model == f"{name}@1"
    assert model.predict([{"y": 2}]).predictions == [{"x": pytest.approx(0.5, abs=0.02)}]
    assert (seen[0], seen[-1]) == ((0, "uploading 100%"), (1, "done"))
    assert [job.model for job in client.jobs(dataset=model.dataset)] == [model.model]


def test_training_on_a_frame_gives_the_local_model(client):
    frame = varied().to_pandas()
    remote, local = client.train(frame, name=fresh_name(), **QUICK), fit(frame, **QUICK)
    assert (remote.columns, remote.metrics) == (local.columns, local.metrics)


def test_training_takes_the_arguments_of_fit():
    own = {*inspect.signature(Client.train).parameters, *TrainingOptions.__annotations__}
    assert own - {"self", "options"} == set(inspect.signature(fit).parameters)


def test_a_refused_job_leaves_no_dataset(client):
    name = fresh_name()
    for mistake in ({"targets": ["z"]}, {"variant": "none"}, {"target": "y"}):
        with pytest.raises(InvalidInput):
            client.train(line(), name=name, **mistake)
    assert client.datasets(name=name) == []


def test_interrupted_training_is_cancelled(client):
    def interrupt(done, stage):
        raise ZeroDivisionError

    dataset = client.upload(cloud(5000), name=fresh_name())
    with pytest.raises(ZeroDivisionError):
        client.train(dataset, progress=interrupt, **SLOW)
    assert [job.status for job in client.jobs(dataset=dataset.id)] == ["cancelled"]


def test_a_job_that_makes_no_model_is_an_error(client, sqlite_server):
    def cancel(done, stage):
        (job,) = sqlite_server.call("GET", "/v1/jobs", params={"dataset": dataset.id})["items"]
        sqlite_server.call("POST", f"/v1/jobs/{job['id']}/cancel")

    dataset = client.upload(cloud(5000), name=fresh_name())
    with pytest.raises(TrainingFailed, match="cancelled"):
        client.train(dataset, progress=cancel, **SLOW)


def test_waiting_outlasts_the_timeout_of_a_request(connect, client, sqlite_server):
    job = client.start_training(cloud(5000), name=fresh_name(), **SLOW)
    try:
        assert not connect(sqlite_server.url, timeout=1).wait(job.id, timeout=1.5).ended
        with pytest.raises(Conflict):
            client.delete_dataset(job.dataset)
    finally:
        client.cancel(job.id)
    assert client.job(job.id).status == "cancelled"


def test_a_datasets_life(client, tmp_path):
    dataset = client.upload(b"a;b\n1,5;x\n-9;y\n", name=fresh_name(), reading={"missing": ["-9"]})
    assert client.rows(dataset.id).items == [{"a": 1.5, "b": "x"}, {"a": None, "b": "y"}]
    assert client.reread(dataset.id, reset=True).columns[0].missing == 0
    assert client.append(dataset.id, [{"a": 3, "b": "x"}]).rows == 3
    client.download_rows(dataset.id, tmp_path / "rows.parquet")
    assert pl.read_parquet(tmp_path / "rows.parquet")["a"].to_list() == [1.5, -9, 3]
    client.delete_dataset(dataset.id)
    with pytest.raises(NotFound):
        client.dataset(dataset.id)


def test_an_empty_list_of_markers_turns_guessing_off(client):
    content = line() + b"-999,1\n" * 5
    assert client.upload(content).columns[0].missing == 5
    assert client.upload(content, reading={"missing": []}).columns[0].missing == 0


def test_a_ref_follows_promotions_and_a_model_does_not(client, local, tmp_path, monkeypatch):
    name = f"{fresh_name()}-é"
    first, second, _ = (client.import_model(local.to_bytes(), name=name) for _ in range(3))
    pinned = client.model(name)
    assert client.set_alias(name, "production", second.version).aliases == ["production"]
    assert client.predict(name, varied(2)).model == f"{name}@2"
    assert pinned.predict([{}]).model == f"{name}@3"
    monkeypatch.setattr(session, "_PAGE", 2)
    assert [model.version for model in client.models(name=name)] == [3, 2, 1]
    assert [model.version for model in client.models(name=name, limit=1)] == [3]
    assert first.save(tmp_path / "first.lbfnn") == f"{name}@1"
    assert load(tmp_path / "first.lbfnn").metrics == local.metrics
    client.delete_alias(name, "production")
    client.delete_model(first.model)
    client.delete_model(name, all=True)
    assert client.models(name=name) == []


@pytest.mark.parametrize("ref", ["mixes/aliases/production", "..", "", None])
def test_a_name_cannot_lead_to_another_call(client, ref):
    with pytest.raises(InvalidInput, match="not a name"):
        client.delete_model(ref)


def test_a_large_file_is_not_held_in_memory(client, tmp_path):
    with (path := tmp_path / "large.lbfnn").open("wb") as file:
        file.truncate(40 << 20)
    tracemalloc.start()
    with pytest.raises(InvalidInput) as raised:
        client.import_model(path, name=fresh_name())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert raised.value.code == "invalid_model_file"
    assert peak < 10 << 20


def test_the_server_itself(client):
    assert (client.health().status, client.ready()) == ("up", True)
    assert "lbfnn_requests_total" in client.server_metrics()
    assert sum(variant.default for variant in client.variants()) == 1


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    settings = {"bootstrap_key": "the-first-key", "max_upload_bytes": "1MiB"}
    with Server("--no-worker", data_dir=tmp_path_factory.mktemp("keys") / "d", **settings) as one:
        yield one


def test_keys(connect, guarded, monkeypatch):
    monkeypatch.setenv("LBFNN_KEY", guarded.key)
    admin = connect(guarded.url, key=None)
    made = admin.create_key("website")
    (newest,) = admin.keys(limit=1)
    assert newest.id == made.id
    with pytest.raises(Forbidden):
        connect(guarded.url, key=made.key).datasets()
    assert admin.revoke_key(made.id).revoked_at
    with pytest.raises(Unauthorized):
        connect(guarded.url, key=made.key).models()


def test_an_upload_past_the_limit(connect, guarded):
    with pytest.raises(TooLarge):
        connect(guarded.url, key=guarded.key).upload(bytes(30 << 20))


def test_every_call_of_the_service_has_a_method(tmp_path):
    sent = []

    def refuse(request):
        sent.append((request.method, request.url.path))
        return httpx.Response(404)

    client = Client("http://service.test", transport=httpx.MockTransport(refuse))
    special = {"table": [], "rows": [], "file": b"", "path": tmp_path / "a.csv", "query": "impute"}
    for name in sorted(set(dir(client)) - {"close"}):
        if not name.startswith("_"):
            method = getattr(client, name)
            needed = inspect.signature(method).parameters.values()
            needed = [p.name for p in needed if p.default is p.empty and p.name != "options"]
            with pytest.raises(NotFound):
                method(**{argument: special.get(argument, "x") for argument in needed})
    routes = [route for route in ROUTES if not route.path.startswith("/v2")]
    assert {(*r.methods, re.sub(r"{\w+}", "x", r.path)) for r in routes} == set(sent)


def test_asking_with_rows_loads_nothing_heavy(sqlite_server, local):
    with Client(sqlite_server.url, key="") as client:
        ref = client.import_model(local.to_bytes(), name=fresh_name()).model
    code = f"""if True:
        import sys
        from lbfnn import AsyncClient, Client
        assert Client({sqlite_server.url!r}, key="").predict({ref!r}, [{{}}]).predictions
        assert not {{"numba", "numpy", "polars", "fastapi", "sqlalchemy"}} & set(sys.modules)
    """
    subprocess.run([sys.executable, "-c", code], check=True)
