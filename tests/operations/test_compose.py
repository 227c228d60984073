"""The compose file's own commands and environment, run as plain processes."""

import json
import re
import subprocess
import sys

import pytest
import yaml

from tests.support.postgres import Postgres, programs
from tests.support.processes import LBFNN, Process, Server, environment
from tests.support.tables import line


@pytest.fixture(scope="module")
def services(root):
    return yaml.safe_load((root / "docker-compose.yml").read_text())["services"]


@pytest.fixture
def volume(tmp_path):
    (tmp_path / "secrets").mkdir()
    return tmp_path / "secrets"


def on_this_machine(service, volume, port=0, supplied=()):
    """A service with its volume, the database's address and its variables filled in."""
    text = json.dumps(service).replace("/secrets", str(volume)).replace("5432", str(port))
    text = text.replace("@database:", "@127.0.0.1:")
    text = re.sub(r"\$\{(\w+):-(.*?)\}", lambda m: dict(supplied).get(m[1], m[2]), text)
    return json.loads(text)


def write_secrets(services, volume, **supplied):
    service = on_this_machine(services["secrets"], volume, supplied=supplied)
    variables = environment() | service["environment"]
    said = subprocess.check_output([*LBFNN, *service["command"]], env=variables, text=True)
    secrets = {file.name: file.read_text().strip() for file in volume.iterdir()}
    assert not any(secret in said for secret in secrets.values())
    assert {file.stat().st_mode & 0o777 for file in volume.iterdir()} == {0o600}
    return secrets


def test_secrets_are_made_once_unless_they_are_supplied(services, volume):
    first = write_secrets(services, volume)
    assert len(set(first.values())) == 2
    assert write_secrets(services, volume) == first
    supplied = write_secrets(services, volume, LBFNN_BOOTSTRAP_KEY="mine")
    assert supplied == first | {"bootstrap.key": "mine"}


def test_only_the_api_is_published_and_workers_can_be_scaled(services):
    assert [name for name, service in services.items() if "ports" in service] == ["api"]
    assert "container_name" not in services["worker"]


@pytest.mark.usefixtures("postgres")
def test_the_services_train_and_answer_together_on_postgres(root, services, volume, running):
    secrets = write_secrets(services, volume)
    given = on_this_machine(services["database"], volume)["environment"]
    password = (volume / given["POSTGRES_PASSWORD_FILE"]).read_text().strip()
    database = running(Postgres(password=password))
    database.execute(f"CREATE DATABASE {given['POSTGRES_DB']} OWNER {given['POSTGRES_USER']}")
    here = {name: on_this_machine(s, volume, database.port) for name, s in services.items()}
    _, program, *arguments = here["database"]["healthcheck"]["test"]
    subprocess.run([programs() / program, *arguments], check=True)

    image = (root / "Dockerfile").read_text()

    def settings(name):
        variables = dict(re.findall(r"(LBFNN_\w+)=(\S+)", image)) | here[name]["environment"]
        named = {key.removeprefix("LBFNN_").lower(): value for key, value in variables.items()}
        return named | {"data_dir": volume.parent / name}

    worker = running(Process(*here["worker"]["command"], **settings("worker")))
    assert here["api"]["command"][0] == "serve"
    api = running(Server(*here["api"]["command"][1:], **settings("api")))
    _, *health_check = json.loads(re.search(r"HEALTHCHECK.*\n +CMD (.*)", image)[1])
    subprocess.run([sys.executable, *health_check], env=environment(**api.settings), check=True)

    api.call("GET", "/v1/models", 401)
    api.http.headers["Authorization"] = f"Bearer {secrets['bootstrap.key']}"
    answer = api.predict(api.train(line()), {"x": 0.5})
    assert answer["predictions"][0]["y"] == pytest.approx(2, abs=0.05)
    assert (api.stop(), worker.stop()) == (0, 0)
    assert not any(secret in api.log() + worker.log() for secret in secrets.values())
