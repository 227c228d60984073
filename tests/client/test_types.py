"""A type checker sees each client's own results."""

import subprocess
import sys

PROGRAM = """
from typing import assert_type

from lbfnn import AsyncClient, Client
from lbfnn.client import AsyncRemoteModel, RemoteModel
from lbfnn.client.answers import Predictions
from lbfnn.schemas.jobs import Job


def blocking(client: Client) -> None:
    model = assert_type(client.train("mixes.csv", name="mixes"), RemoteModel)
    answer = assert_type(model.predict([{}], targets=["a"]), Predictions)
    assert_type(answer.extrapolating, list[bool])
    assert_type(client.jobs(), list[Job])
    model.predict([{}], target="a")  # type: ignore[call-arg]
    client.train("mixes.csv", last_rows="many")  # type: ignore[arg-type]


async def awaiting(client: AsyncClient) -> None:
    model = assert_type(await client.model("mixes"), AsyncRemoteModel)
    assert_type(await model.predict([{}]), Predictions)
    client.job("id").status  # type: ignore[attr-defined]
"""


def test_both_clients_are_typed(request, tmp_path):
    (path := tmp_path / "program.py").write_text(PROGRAM)
    cache = request.config.cache.mkdir("mypy")
    command = [sys.executable, "-m", "mypy", "--follow-imports=silent", "--cache-dir", cache, path]
    done = subprocess.run(command, cwd=request.config.rootpath, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
