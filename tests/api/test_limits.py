import gzip
import socket
import sys
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.client import HTTPResponse
from pathlib import Path

import pytest

from tests.api.support import csv, fresh_name, imported, mixes, problem
from tests.support.processes import QUICK, Server
from tests.support.waiting import until

MIB = 2**20
JSON = {"Content-Type": "application/json"}
PREDICT = "/v1/models/mixes/predict"
LINES = b"cement,water\n" + b"300.000000000000000000000000000,180\n" * (7 * MIB // 36)


@contextmanager
def begun(server, path, *headers):
    """A connection on which a POST has sent its headers, and none of its body."""
    lines = [f"POST {path} HTTP/1.1", "Host: localhost", f"Authorization: Bearer {server.key}"]
    with socket.create_connection(("127.0.0.1", server.settings["port"]), timeout=30) as connection:
        connection.sendall("\r\n".join([*lines, *headers, "", ""]).encode())
        yield connection


def status_on(connection):
    response = HTTPResponse(connection)
    response.begin()
    response.close()
    return response.status


def leftovers(server):
    return list(server.data_dir.rglob("upload"))


@pytest.mark.parametrize(
    ("path", "content_type", "size"),
    [
        ("/v1/datasets", "text/csv", 6 * MIB + 1),
        ("/v1/datasets", "multipart/form-data; boundary=b", 7 * MIB),
        ("/v1/datasets/any/rows", "text/csv", 6 * MIB + 1),
        ("/v1/models?name=large", "application/octet-stream", 6 * MIB + 1),
        (PREDICT, "text/csv", 6 * MIB + 1),
        (PREDICT, "text/plain", 6 * MIB + 1),
        (PREDICT, "application/json", 5 * MIB + 1),
        ("/v2/models/mixes/infer", "application/octet-stream", 5 * MIB + 1),
        ("/v1/jobs", "application/json", MIB // 4 + 1),
    ],
)
def test_a_body_past_its_limit_is_refused_before_its_end(guarded, path, content_type, size):
    kind = f"Content-Type: {content_type}"
    with begun(guarded, path, kind, f"Content-Length: {size}") as connection:
        assert status_on(connection) == 413
    part = b'--b\r\nContent-Disposition: form-data; name="file"; filename="a"\r\n\r\n'
    with begun(guarded, path, kind, "Transfer-Encoding: chunked") as connection:
        connection.sendall(b"%x\r\n%s\r\n" % (size, part.ljust(size)))
        assert status_on(connection) == 413
    assert leftovers(guarded) == []


def test_an_oversized_upload_leaves_nothing(guarded):
    name = fresh_name()
    for request in ({"content": LINES}, {"content": iter([LINES])}, {"files": {"file": LINES}}):
        problem(guarded.http.post(f"/v1/datasets?name={name}", **request), 413, "body_too_large")
    assert guarded.call("GET", f"/v1/datasets?name={name}")["items"] == []
    assert leftovers(guarded) == []


def test_a_body_at_the_limit_is_taken(guarded):
    body = b'{"rows": [{}]}'.ljust(5 * MIB)
    assert len(guarded.call("POST", PREDICT, content=body)["predictions"]) == 1
    problem(guarded.http.post(PREDICT, content=body + b" "), 413, "body_too_large")


def test_limits_hold_after_unpacking(guarded):
    packed = gzip.compress(b'{"rows": [{}]}'.ljust(5 * MIB + 1))
    response = guarded.http.post(
        PREDICT, content=packed, headers={"Content-Encoding": "gzip", **JSON}
    )
    problem(response, 413, "body_too_large")
    for path in ("/v1/datasets", PREDICT):
        response = guarded.http.post(path, content=gzip.compress(LINES * 2))
        problem(response, 413, "unpacked_too_large")


def test_columns_are_limited(guarded):
    def table(width):
        return "\n".join(",".join(f"{cell}{n}" for n in range(width)) for cell in ("c", 1, 2, 4))

    problem(guarded.http.post("/v1/datasets", content=table(21)), 422, "too_many_columns")
    job = {"dataset": guarded.upload(table(9))["id"], **QUICK}
    problem(guarded.http.post("/v1/jobs", json=job), 422, "too_many_columns")


def test_answers_are_limited(guarded):
    rows = f"/v1/datasets/{guarded.upload(csv(mixes()))['id']}/rows"
    for response in (
        guarded.http.post(PREDICT, json={"rows": [{}] * 401}),
        guarded.http.post(PREDICT, json={"rows": [{}] * 5, "include": ["density"]}),
        guarded.http.post("/v1/models/mixes/sample", json={"n": 10**19}),
        guarded.http.get(rows, params={"limit": 400}),
        guarded.http.get(rows, headers={"Accept": "text/csv"}),
    ):
        problem(response, 413, "answer_too_large")


def test_the_queue_is_limited(guarded):
    dataset = guarded.upload(csv(mixes()))
    jobs = [guarded.submit(dataset) for _ in range(3)]
    response = guarded.http.post("/v1/jobs", json={"dataset": dataset["id"], **QUICK})
    for job in jobs:
        guarded.call("POST", f"/v1/jobs/{job['id']}/cancel")
    problem(response, 429, "queue_full")
    assert int(response.headers["retry-after"]) > 0


def test_large_requests_take_turns_while_small_ones_pass(guarded):
    large = b'{"rows": [{}]}'.ljust(5 * MIB)
    with begun(
        guarded, "/v1/datasets", f"Content-Length: {5 * MIB}", "Expect: 100-continue"
    ) as held:
        assert held.recv(100).startswith(b"HTTP/1.1 100")  # it has its place
        problem(guarded.http.post(PREDICT, content=large), 429, "too_many_large_requests")
        guarded.predict("mixes", {})
    guarded.call("POST", PREDICT, content=large)
    until(lambda: not leftovers(guarded), 5)


def test_middling_requests_wait_their_turn(guarded):
    body = b'{"rows": [{}]}'.ljust(MIB)
    with ThreadPoolExecutor(12) as pool:
        answers = pool.map(lambda _: guarded.http.post(PREDICT, content=body), range(24))
    assert {answer.status_code for answer in answers} == {200}


def swollen(start, filler, mebibytes):
    packer = zlib.compressobj(1, wbits=31)
    parts = [packer.compress(start), *(packer.compress(filler * MIB) for _ in range(mebibytes))]
    return b"".join([*parts, packer.flush()])


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak of memory from /proc")
def test_swelling_bodies_are_refused_in_little_memory(tmp_path, running, local_model):
    server = running(Server("--no-worker", data_dir=tmp_path / "data"))
    imported(server, local_model, "mixes")
    gzipped = {"Content-Encoding": "gzip", **JSON}
    for body, headers, status in [
        (b'{"rows": [' + b"{}," * (21 * MIB) + b"{}]}", JSON, 413),
        (b'{"rows": ' + b"[" * (60 * MIB), JSON, 413),
        (b'{"rows": [], "targets": [' + b"0," * (5 * MIB) + b"0]}", JSON, 413),
        (swollen(b'{"rows": [', b" ", 200), gzipped, 413),
    ]:
        problem(server.http.post(PREDICT, content=body, headers=headers), status)
    peak = Path(f"/proc/{server.process.pid}/status").read_text().split("VmHWM:")[1].split()[0]
    assert int(peak) * 1024 < 1024 * MIB
