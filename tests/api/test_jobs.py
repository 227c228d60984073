import json
import time

import pytest

from tests.api.support import csv, fresh_name, mixes, problem
from tests.support.processes import QUICK


@pytest.fixture
def queued(guarded):
    job = guarded.submit(guarded.upload(csv(mixes())))
    yield job
    guarded.http.post(f"/v1/jobs/{job['id']}/cancel")


def events(lines):
    return (json.loads(line.removeprefix("data: ")) for line in lines if line)


def test_a_job_sent_by_plain_curl_makes_a_model(server, dataset):
    headers = {"Content-Type": "application/x-www-form-urlencoded"}
    body = json.dumps({"dataset": dataset["id"], **QUICK})
    response = server.http.post("/v1/jobs", content=body, headers=headers)
    assert response.status_code == 202
    job = server.call("GET", response.headers["location"], params={"wait": 300})
    ref = f"{dataset['name']}@1"
    assert (job["status"], job["progress"], job["stage"]) == ("succeeded", 1.0, "done")
    assert (job["model"], job["error"]) == (ref, None)
    assert server.call("GET", "/v1/jobs", params={"dataset": dataset["id"]})["items"] == [job]
    problem(server.http.post(f"/v1/jobs/{job['id']}/cancel"), 409, "job_ended")


def test_events_follow_a_job_to_its_end(server, dataset):
    job = server.submit(dataset)
    with server.http.stream("GET", f"/v1/jobs/{job['id']}/events") as response:
        assert response.headers["content-type"].startswith("text/event-stream")
        seen = list(events(response.iter_lines()))
    assert [event["progress"] for event in seen] == sorted(event["progress"] for event in seen)
    assert seen[-1]["status"] == "succeeded"
    assert server.predict(seen[-1]["model"], {})["model"] == seen[-1]["model"]


def test_events_arrive_as_they_happen(guarded, queued):
    with guarded.http.stream("GET", f"/v1/jobs/{queued['id']}/events") as response:
        seen = events(response.iter_lines())
        assert next(seen)["status"] == "queued"
        assert guarded.call("POST", f"/v1/jobs/{queued['id']}/cancel")["status"] == "cancelled"
        assert [event["status"] for event in seen][-1] == "cancelled"


def test_a_wait_that_runs_out_is_no_error(guarded, queued):
    began = time.monotonic()
    assert guarded.call("GET", f"/v1/jobs/{queued['id']}?wait=0.3")["status"] == "queued"
    assert time.monotonic() - began >= 0.3


def test_a_dataset_in_use_cannot_change(guarded, queued):
    path = f"/v1/datasets/{queued['dataset']}"
    problem(guarded.http.delete(path), 409, "dataset_in_use")
    problem(guarded.http.patch(path, params={"missing": "0"}), 409, "dataset_in_use")


def test_a_repeated_job_is_queued_once(server, dataset):
    request = {
        "json": {"dataset": dataset["id"], **QUICK},
        "headers": {"Idempotency-Key": fresh_name()},
    }
    first, second = (server.call("POST", "/v1/jobs", 202, **request) for _ in range(2))
    assert first["id"] == second["id"]
    assert len(server.call("GET", "/v1/jobs", params={"dataset": dataset["id"]})["items"]) == 1


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"variant": "cubic"}, "variant"),
        ({"params": {"componets": 2}}, "componets"),
        ({"params": {"components": 401}}, "401"),
        ({"targets": ["Strength"]}, "'strength'"),
        ({"epochs": 3}, "epochs"),
        ({"name": "a@b"}, "name"),
    ],
)
def test_a_job_that_cannot_succeed_is_refused_at_once(server, dataset, fields, named):
    response = server.http.post("/v1/jobs", json={"dataset": dataset["id"], **QUICK, **fields})
    assert named in problem(response, 422)["detail"]
    assert server.call("GET", "/v1/jobs", params={"dataset": dataset["id"]})["items"] == []


def test_variants_come_with_their_parameters(server):
    variants = {item["name"]: item for item in server.call("GET", "/v1/variants")["items"]}
    assert "components" in variants["elliptical"]["params"]["properties"]
    assert sum(variant["default"] for variant in variants.values()) == 1
