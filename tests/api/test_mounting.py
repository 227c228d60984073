import json
import re
import sys
from contextlib import AsyncExitStack, asynccontextmanager, closing, contextmanager
from http.client import HTTPConnection
from threading import Thread
from urllib.parse import urljoin

import httpx
import pytest
import uvicorn
from fastapi import FastAPI

from lbfnn.api import create_app, lifespan
from lbfnn.settings import Settings
from tests.api.support import bearer, blocks, csv, mixes, problem
from tests.support.processes import QUICK, Server
from tests.support.waiting import free_port, until


class Host(Server):
    """The manual's FastAPI host, under uvicorn. `http` is an engineer's client below /ml."""

    def __init__(self, **settings):
        super().__init__(**settings)
        (self.data_dir.parent / "host.py").write_text(*blocks("mounting.md", "python"))
        port = str(self.settings["port"])
        self.command = [sys.executable, "-m", "uvicorn", "host:app", "--port", port]
        self.http.base_url = f"{self.url}/ml"
        self.http.headers["X-Token"] = "engineer"


@contextmanager
def served(app):
    """A client of `app`, which runs in this process."""
    port = free_port()
    server = uvicorn.Server(uvicorn.Config(app, port=port, log_config=None, ws="none"))
    thread = Thread(target=server.run)
    thread.start()
    try:
        until(lambda: server.started)
        url = f"http://127.0.0.1:{port}"
        with httpx.Client(base_url=url, trust_env=False, timeout=300) as client:
            yield client
    finally:
        server.should_exit = True
        thread.join()


def check_prefix(server, fetch):
    """`fetch` gets a path as a browser outside would ask for it."""
    dataset = server.upload(csv(mixes()), name="mixes")
    response = server.http.post("/v1/jobs", json={"dataset": dataset["id"], **QUICK})
    assert response.headers["location"] == f"/ml/v1/jobs/{response.json()['id']}"
    assert fetch(response.headers["location"] + "?wait=300").json()["model"] == "mixes@1"
    assert server.predict("mixes", {"cement": 300})["model"] == "mixes@1"
    links = re.findall(r"""(?:href=|src=|url: )['"]([^'"]+)""", fetch("/ml/docs").text)
    assert [fetch(urljoin("/ml/docs", link)).status_code for link in links] == [200] * 4
    assert fetch("/ml/openapi.json").json()["servers"] == [{"url": "/ml"}]
    problem(fetch("/ml/v1/nothing"), 404)
    assert list(fetch("/ml/v2/models/none").json()) == ["error"]


def test_the_manual_s_host(storage, running, monkeypatch):
    monkeypatch.setenv("VISITOR_TOKEN", "visitor")
    monkeypatch.setenv("ENGINEER_TOKEN", "engineer")
    host = running(Host(**storage))
    check_prefix(host, lambda path: host.http.get(host.url + path))
    visitor, stranger = {"X-Token": "visitor"}, {"X-Token": "stranger"}
    host.call("POST", "/v1/models/mixes/predict", json={"rows": []}, headers=visitor)
    problem(host.http.get("/v1/datasets", headers=visitor), 403, "forbidden")
    for method, path in [("GET", "/v1/models"), ("POST", "/v1/models/mixes/predict")]:
        refusal = problem(host.http.request(method, path, headers=stranger), 401, "unauthorized")
        assert refusal["detail"] == "Sign in first."
    assert host.call("GET", "/v1/keys")["items"] == []
    (worker,) = host.descendants("worker")
    host.stop()
    assert not worker.is_running()


def test_behind_a_proxy(tmp_path, running):
    server = running(Server(data_dir=tmp_path / "data", root_path="/ml/", bootstrap_key="key"))
    forwarded = {"Host": "example.com", "X-Forwarded-For": "192.0.2.1"}
    check_prefix(server, lambda path: server.http.get(path.removeprefix("/ml"), headers=forwarded))
    for path in ("/ml/v1/models/mixes", "/ml/docs/swagger-ui.css"):  # the prefix may be left on
        assert server.http.get(path).status_code == 200
    assert server.http.get("/ml").headers["location"] == "/ml/"


@pytest.fixture(scope="module")
def several(tmp_path_factory):
    """One host with applications at /open, /keys, /plain and /careless, and one never started."""
    folder = tmp_path_factory.mktemp("several")

    def made(name, authorize=None, **settings):
        settings = Settings(data_dir=folder / name, worker=False, log_requests=False, **settings)
        return create_app(settings, authorize=authorize)

    async def never(request, scope):
        return False

    started = {
        "open": made("open", access="open"),
        "keys": made("keys"),
        "plain": made("plain", lambda request, scope: scope == "predict"),
        "careless": made("careless", lambda request, scope: never(request, scope)),
    }

    @asynccontextmanager
    async def all_started(_):
        async with AsyncExitStack() as stack:
            for app in started.values():
                await stack.enter_async_context(lifespan(app))
            yield

    host = FastAPI(lifespan=all_started)
    for name, app in {**started, "forgotten": made("forgotten", access="open")}.items():
        host.mount(f"/{name}", app)
    with served(host) as client:
        yield client, bearer((folder / "keys" / "bootstrap.key").read_text().strip())


def test_applications_in_one_process_share_nothing(several, local_model):
    client, key = several
    assert client.post("/open/v1/models?name=m", content=local_model.to_bytes()).status_code == 201
    assert client.post("/open/v1/models/m/predict", json={"rows": [{}]}).status_code == 200
    problem(client.post("/keys/v1/models/m/predict", json={"rows": [{}]}, headers=key), 404)
    counted = 'lbfnn_rows_total{model="m",version="1"} 1.0'
    assert counted in client.get("/open/metrics").text
    other = client.get("/keys/metrics", headers=key).text
    assert counted not in other
    assert 'status="404"' in other


@pytest.mark.parametrize(
    ("path", "status", "code"),
    [
        ("/keys/v1/models", 401, "key_required"),
        ("/plain/v1/models/none", 404, "model_not_found"),
        ("/plain/v1/jobs", 403, "forbidden"),
        ("/careless/v1/models", 403, "forbidden"),
        ("/forgotten/v1/models", 503, "not_started"),
    ],
)
def test_a_mounted_application_is_closed_by_default(several, path, status, code):
    problem(several[0].get(path), status, code)


def test_an_upload_that_stalls_is_ended(several, monkeypatch):
    monkeypatch.setattr("lbfnn.api.call._STALL_SECONDS", 0.1)
    with closing(HTTPConnection("127.0.0.1", several[0].base_url.port)) as connection:
        connection.request("POST", "/open/v1/datasets", b"x,y", {"Content-Length": "100"})
        assert json.load(connection.getresponse())["code"] == "body_stalled"


def test_a_fault_is_a_problem_whose_log_holds_no_cells(tmp_path, caplog):
    def broken(request, scope):
        raise ValueError(request.query_params["name"])

    settings = Settings(data_dir=tmp_path, worker=False, log_format="text")
    with caplog.at_level("INFO", "lbfnn"), served(create_app(settings, authorize=broken)) as client:
        fault = problem(client.get("/v1/models?name=private"), 500, "internal_error")
    assert f"Request {fault['request_id']} failed with ValueError" in caplog.text
    assert [record.status for record in caplog.records if record.msg == "request"] == [500]
    assert "private" not in caplog.text + fault["detail"]
