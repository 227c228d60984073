import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.api.support import csv, fresh_name, imported, mixes
from tests.support.processes import Server
from tests.support.waiting import until

PREDICT = {"method": "POST", "route": "/v1/models/{ref}/predict"}


def scrape(http):
    """A function that gives a metric's value by its name and labels."""
    response = http.get("/metrics")
    assert response.headers["content-type"].startswith("text/plain")
    families = text_string_to_metric_families(response.text)
    samples = [sample for family in families for sample in family.samples]
    return lambda name, **labels: sum(
        sample.value
        for sample in samples
        if sample.name == f"lbfnn_{name}" and labels.items() <= sample.labels.items()
    )


def logged(server, request_id):
    lines = until(lambda: [e for e in server.events("request") if e["request_id"] == request_id], 5)
    assert len(lines) == 1
    return lines[0]


def test_health_checks(server):
    assert server.call("GET", "/healthz") == {"status": "up"}
    assert server.call("GET", "/readyz") == {"status": "ready"}


def test_requests_and_rows_are_counted(server, local_model):
    before, ref = scrape(server.http), imported(server, local_model, name := fresh_name())
    server.predict(name, {"cement": 300}, {"cement": 310}, {"cement": 1e5})
    server.call("POST", f"/v1/models/{ref}/impute", content=b"cement\n300\n")
    server.call("POST", f"/v1/models/{fresh_name()}/predict", 404)
    after = scrape(server.http)

    def rise(metric, **labels):
        return after(metric, **PREDICT, **labels) - before(metric, **PREDICT, **labels)

    assert (rise("requests_total", status="200"), rise("requests_total", status="404")) == (1, 1)
    assert rise("request_duration_seconds_bucket", le="+Inf") == 2
    assert rise("request_duration_seconds_count") == 2
    assert 0 < rise("request_duration_seconds_sum") < 60
    assert after("rows_total", model=name, version="1") == 4
    assert after("extrapolating_rows_total", model=name, version="1") == 1


def test_the_queue_is_measured(guarded):
    job = guarded.submit(guarded.upload(csv(mixes())))
    value = scrape(guarded.http)
    guarded.call("POST", f"/v1/jobs/{job['id']}/cancel")
    assert (value("jobs", status="queued"), value("workers"), value("database_up")) == (1, 0, 1)
    assert value("oldest_queued_seconds") > 0


def test_metrics_add_up_over_processes(tmp_path, running, local_model):
    server = running(Server("--no-worker", "--processes", 2, data_dir=tmp_path / "data"))
    ref, sent, totals = imported(server, local_model), [], []

    def both_have_answered():
        with httpx.Client(base_url=server.url, trust_env=False, timeout=60) as anew:
            sent.append(anew.post(f"/v1/models/{ref}/predict", json={"rows": [{}]}).status_code)
            totals.append(scrape(anew)("rows_total"))
        return len({e["pid"] for e in server.events("request") if "predict" in e["path"]}) == 2

    until(both_have_answered)
    assert set(sent) == {200}
    assert totals == sorted(totals)
    until(lambda: scrape(server.http)("rows_total") == len(sent), 10)
    assert scrape(server.http)("requests_total", **PREDICT) == len(sent)


def test_the_log_is_free_of_warnings(guarded):
    for path in ("/openapi.json", "/v1/keys", "/v1/jobs"):
        response = guarded.http.get(path)
    logged(guarded, response.headers["x-request-id"])
    assert "py.warnings" not in guarded.log()


def test_a_request_is_logged_without_its_key_or_cells(guarded):
    row = {"cement": 271828.5, "plant": "a-private-label"}
    response = guarded.http.post("/v1/models/mixes/predict?keep=secret-name", json={"rows": [row]})
    line = logged(guarded, response.headers["x-request-id"])
    assert (line["method"], line["path"]) == ("POST", "/v1/models/mixes/predict")
    assert (line["status"], line["code"]) == (422, response.json()["code"])
    assert line["key_id"] in [key["id"] for key in guarded.call("GET", "/v1/keys")["items"]]
    for private in (guarded.key, "271828.5", "a-private-label", "secret-name"):
        assert private not in guarded.log()


@pytest.mark.parametrize(
    ("sent", "kept"), [("trace-7.a", True), ('a "b"', False), ("a" * 200, False)]
)
def test_a_caller_s_request_id_is_kept_if_it_is_plain(guarded, sent, kept):
    request_id = guarded.http.get("/healthz", headers={"X-Request-ID": sent}).headers[
        "x-request-id"
    ]
    assert (request_id == sent) == kept
    assert logged(guarded, request_id)["status"] == 200
