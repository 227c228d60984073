import io
import json
import sys
from typing import NamedTuple

import pytest

from lbfnn import fit
from lbfnn.cli import app
from tests.api.support import imported, mixes
from tests.support.processes import QUICK


class Ended(NamedTuple):
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def words(self):
        return [line.split() for line in self.out.splitlines()]


@pytest.fixture
def run(sqlite_server, monkeypatch, capsys, tmp_path):
    """Runs a command in this process, in a folder with mixes.csv. It must end with `code`."""
    monkeypatch.setenv("LBFNN_URL", sqlite_server.url)
    monkeypatch.delenv("LBFNN_KEY", raising=False)
    monkeypatch.chdir(tmp_path)
    mixes().write_csv("mixes.csv")

    def run(*arguments, code=0, stdin=b""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        with pytest.raises(SystemExit) as ended:
            app.run([str(argument) for argument in arguments])
        printed = Ended(*capsys.readouterr())
        assert ended.value.code == code, printed
        return printed

    return run


@pytest.fixture(scope="session")
def local():
    return fit(mixes(), **QUICK)


@pytest.fixture(params=["server", "file"])
def placed(request, sqlite_server, tmp_path):
    """Puts a model on the server or in a file, in turn, and gives the word that names it."""

    def place(model):
        if request.param == "server":
            return imported(sqlite_server, model)
        model.save(tmp_path / "placed.lbfnn")
        return "placed.lbfnn"

    return place


@pytest.fixture
def model(placed, local):
    return placed(local)
