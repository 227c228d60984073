import json
import os
import re
import shutil
import subprocess
import sys

import polars as pl
import pytest

from lbfnn import load
from lbfnn.api.app import ROUTES
from tests.api.support import ROOT, blocks, imported, mixes
from tests.support.processes import Server

needs_tools = pytest.mark.skipif(
    not (shutil.which("curl") and shutil.which("jq")), reason="curl or jq is not installed"
)
MANUAL = (ROOT / "docs" / "api.md").read_text()


def run(page, language, server, folder, **variables):
    """What a page's one example in `language` prints, when it is run against `server`."""
    (code,) = blocks(page, language)
    code = code.replace("127.0.0.1:8000", server.url.removeprefix("http://"))
    strict = 'set -euo pipefail; curl() { command curl --fail-with-body -w "\\n" "$@"; }\n'
    command = ["bash", "-c", strict + code] if language == "sh" else [sys.executable, "-c", code]
    done = subprocess.run(
        command, cwd=folder, env=os.environ | variables, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip().splitlines()


@needs_tools
def test_from_a_file_to_an_answer(tmp_path, running):
    mixes().write_csv(tmp_path / "mixes.csv")
    printed = run("api.md", "sh", running(Server(data_dir=tmp_path / "data")), tmp_path)
    ref, forward, inverse, aliases = filter(None, printed)
    assert (ref, aliases) == ("mixes@1", '["production"]')
    assert json.loads(forward)["predictions"] == [{"strength": pytest.approx(36.8, abs=1)}]
    assert json.loads(inverse)["predictions"][0]["cement"] > 330
    table = pl.read_csv(tmp_path / "predicted.csv")
    assert table.columns == ["batch", "strength", "strength:q0.05", ":extrapolating"]
    assert load(tmp_path / "mixes.lbfnn").rows == table.height == 400


def test_the_example_error(sqlite_server, local_model):
    path = f"/v1/models/{imported(sqlite_server, local_model)}/predict"
    answer = sqlite_server.call("POST", path, 422, json={"rows": [{"Cement": 300}]})
    (shown,) = map(json.loads, blocks("api.md", "json"))
    assert answer == shown | {key: answer[key] for key in ("request_id", "title")}


@needs_tools
def test_making_and_revoking_a_key(guarded, tmp_path):
    answer, revoked = map(
        json.loads, run("access.md", "sh", guarded, tmp_path, ADMIN_KEY=guarded.key)
    )
    assert answer["model"] == "mixes@1"
    assert revoked["name"] == "website"
    assert revoked["revoked_at"]


@needs_tools
def test_the_open_inference_examples(tmp_path, running, local_model):
    server = running(Server("--no-worker", data_dir=tmp_path / "data"))
    imported(server, local_model, "mixes")
    (printed,) = run("open-inference.md", "python", server, tmp_path)
    expected = local_model.predict([{"cement": 300}]).predictions[0]["strength"]
    assert float(re.search(r"[\d.]+", printed)[0]) == pytest.approx(expected)
    (answer,) = map(json.loads, run("open-inference.md", "sh", server, tmp_path))
    assert answer["outputs"][1]["data"] == ["north"]


def test_every_call_is_listed_with_its_scope():
    listed = re.findall(r"^\| `([A-Z]+) (/\S*)` \| (\w+) \|", MANUAL, re.MULTILINE)
    routes = [route for route in ROUTES if not route.path.startswith("/v2")]
    assert sorted(listed) == sorted((*r.methods, r.path, r.needs or "none") for r in routes)


def test_every_error_code_is_listed():
    raised = (
        r"(?:InvalidInput|NotFound|Conflict|TooLarge|Forbidden|Busy|Unavailable|(?<!log)\.error)"
    )
    layers = ["api", "api/v1", "services", "model", "numerics", "tables"]
    sources = [file for layer in layers for file in (ROOT / "app/lbfnn" / layer).glob("*.py")]
    codes = {
        code for file in sources for code in re.findall(rf'{raised}\(\s*"(\w+)"', file.read_text())
    }
    never_over_http = {"file_not_found", "invalid_setting"}
    assert {code for code in codes if f"`{code}`" not in MANUAL} <= never_over_http
