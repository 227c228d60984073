import pytest

from tests.api.support import bearer, problem
from tests.support.processes import Server
from tests.support.tables import SLOW, cloud, line
from tests.support.waiting import until

SOON = 3  # the promise is one second, and a test machine may be busy


@pytest.fixture(scope="module")
def pair(new_storage):
    settings = {**new_storage(), "bootstrap_key": "key", "job_attempts": 1}
    with Server(**settings) as first, Server("--no-worker", **settings) as second:
        yield first, second


def ask(server, ref):
    return server.http.post(f"/v1/models/{ref}/predict", json={"rows": [{"x": 0.5}]})


def answering(server, ref):
    return ask(server, ref).json().get("model")


def test_no_server_answers_from_a_stale_model(pair):
    first, second = pair
    assert first.train(line(), "line") == answering(second, "line") == "line@1"
    assert first.train(line(intercept=11), "line") == answering(first, "line") == "line@2"
    until(lambda: answering(second, "line") == "line@2", SOON)
    for ref, y in [("line@1", 2), ("line@2", 12)]:
        assert ask(second, ref).json()["predictions"] == [{"y": pytest.approx(y, abs=0.05)}]

    second.call("PUT", "/v1/models/line/aliases/production", json={"version": 1})
    assert answering(second, "line") == "line@1"
    until(lambda: answering(first, "line") == "line@1", SOON)

    first.call("DELETE", "/v1/models/line/aliases/production", 204)
    first.call("DELETE", "/v1/models/line?all=true", 204)
    problem(ask(first, "line"), 404, "model_not_found")
    until(lambda: ask(second, "line@1").status_code == 404, SOON)


def test_a_retrain_that_fails_changes_nothing(pair):
    first, second = pair
    ref = first.train(line(), "kept")
    job = first.submit(first.upload(cloud()), name="kept", **SLOW)
    until(lambda: first.call("GET", f"/v1/jobs/{job['id']}")["stage"] not in ("queued", "loading"))
    first.trainers()[0].kill()
    assert first.wait(job)["status"] == "failed"
    assert answering(first, "kept") == answering(second, "kept") == ref


def test_a_new_key_works_everywhere_at_once_and_a_revoked_one_soon_nowhere(pair):
    first, second = pair
    key = first.call("POST", "/v1/keys", 201)
    second.call("GET", "/v1/models", headers=bearer(key["key"]))
    first.call("DELETE", f"/v1/keys/{key['id']}")
    until(
        lambda: second.http.get("/v1/models", headers=bearer(key["key"])).status_code == 401, SOON
    )
