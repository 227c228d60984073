"""The options and refusals of the server commands."""

import json
import socket

import httpx
import pytest

from lbfnn.settings import Settings
from tests.support.processes import Server, lbfnn
from tests.support.tables import line
from tests.support.waiting import gone, until


def test_several_processes_share_one_worker_and_end_with_their_parent(storage, running):
    server = running(Server("--processes", 2, **storage))
    until(lambda: len(server.events("ready")) == 2)
    server.train(line(), "line")

    def answered():
        """By whichever process takes a new connection."""
        url, body = f"{server.url}/v1/models/line/predict", {"rows": [{"x": 0.5}]}
        return {httpx.post(url, json=body, trust_env=False).json().get("model") for _ in range(10)}

    assert answered() == {"line@1"}
    server.train(line(intercept=5), "line")
    until(lambda: answered() == {"line@2"}, 5)
    until(lambda: answered() and len({line["pid"] for line in server.events("request")}) == 2, 10)
    assert "already in use" in lbfnn("serve", "--processes", 2, **server.settings).stderr
    assert len(server.descendants("--attached")) == 1
    children = server.process.children(recursive=True)
    server.kill()
    until(lambda: all(map(gone, children)), 30)


def test_beyond_loopback_a_first_key_goes_to_a_private_file(tmp_path, running):
    data_dir = tmp_path / "data"
    server = running(Server("--host", "0.0.0.0", "--no-worker", data_dir=data_dir))
    file = data_dir / "bootstrap.key"
    secret = file.read_text().strip()
    bearer = {"Authorization": f"Bearer {secret}"}
    assert file.stat().st_mode & 0o777 == 0o600
    server.call("GET", "/v1/models", 401)
    (key,) = server.call("GET", "/v1/keys", headers=bearer)["items"]

    assert lbfnn("keys", "revoke", key["id"], data_dir=data_dir).returncode == 0
    server.restart().call("GET", "/v1/models", 401, headers=bearer)
    assert file.read_text().strip() == secret
    assert str(file) in server.log()
    assert secret not in server.log()


def test_keys_are_made_and_listed_from_the_command_line(storage):
    made = lbfnn("keys", "create", "--name", "ci", "--scope", "train", **storage)
    (listed,) = json.loads(lbfnn("keys", "list", "--json", **storage).stdout)
    assert made.stdout.startswith("lbfnn_")
    assert (listed["name"], listed["scope"], listed["revoked_at"]) == ("ci", "train", None)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"max_upload_bytes": "plenty"}, "max_upload_bytes"),
        ({"database_url": "mysql://user:hidden@127.0.0.1/x"}, "postgresql://"),
        ({"database_url": "postgresql://user:hidden@127.0.0.1:port/x"}, "postgresql://"),
        ({"host": "0.0.0.0", "access": "open"}, "always required"),
        ({"bootstrap_key_file": "/no/such/file"}, "/no/such/file"),
    ],
)
def test_a_wrong_setting_is_one_line_with_the_cause(tmp_path, settings, words):
    done = lbfnn("serve", "--port", 0, data_dir=tmp_path, **settings)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert words in done.stderr
    assert "hidden" not in done.stderr


def test_a_port_in_use_is_named(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = lbfnn("serve", "--port", taken.getsockname()[1], data_dir=tmp_path)
    assert "already in use" in done.stderr


def test_settings_reach_another_process_unchanged(monkeypatch):
    settings = Settings(cors_origins="http://a, http://b", job_memory_bytes="2GiB", worker=False)
    for name, value in settings.environment().items():
        monkeypatch.setenv(name, value)
    assert Settings().model_dump() == settings.model_dump()
    assert (settings.cors_origins, settings.job_memory_bytes) == (["http://a", "http://b"], 2**31)


def test_the_manual_lists_every_setting(manual):
    assert [name for name in Settings().environment() if f"`{name}`" not in manual] == []
