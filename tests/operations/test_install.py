"""The package as users get it: from a wheel and from a git URL, far from the checkout."""

import json
import os
import re
import shutil
import subprocess
import sys

import pytest
from uv import find_uv_bin

from tests.support.processes import Server
from tests.support.waiting import until


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def source(root, tmp_path_factory):
    """A copy of the project's files as they are now."""
    copy = tmp_path_factory.mktemp("source")
    for folder in ("app", "alembic"):
        shutil.copytree(root / folder, copy / folder, ignore=shutil.ignore_patterns("__pycache__"))
    for file in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(root / file, copy)
    return copy


def wheel(source, folder):
    run(find_uv_bin(), "build", "--wheel", "--python", sys.executable, "-o", folder, source)
    return next(folder.glob("*.whl"))


def git_url(source, _):
    if not shutil.which("git"):
        pytest.skip("git is not installed")
    author = ["-c", "user.name=test", "-c", "user.email=test@localhost"]
    for step in (["init"], ["add", "."], [*author, "commit", "--no-gpg-sign", "-m", "Copy"]):
        run("git", *step, cwd=source)
    return f"git+{source.as_uri()}"


@pytest.fixture(scope="module")
def venv(tmp_path_factory):
    return tmp_path_factory.mktemp("installed") / "venv"


def share_kernels(venv, monkeypatch):
    """Let the second installation use what the first compiled. numba goes by paths and dates."""
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(venv.parent / "kernels"))
    for file in venv.glob("lib/*/site-packages/lbfnn/numerics/**/*.py"):
        os.utime(file, (1e9, 1e9))


@pytest.mark.timeout(1200)
@pytest.mark.parametrize("package", [wheel, git_url])
def test_an_installed_package_serves_the_demo(
    package, source, venv, tmp_path, running, monkeypatch
):
    run(find_uv_bin(), "venv", "--clear", "--python", sys.executable, venv)
    run(find_uv_bin(), "pip", "install", "--python", venv, package(source, tmp_path), cwd=tmp_path)
    share_kernels(venv, monkeypatch)
    program = [venv / "bin" / "lbfnn"]
    server = running(Server("--demo", data_dir=tmp_path / "data", program=program))
    until(lambda: re.search("Still serving|demo failed", server.log()), 900)

    shown = re.findall(r"  (curl .*)\n  (\w+) = ([\d.]+) ±", server.log())
    assert [target for _, target, _ in shown] == ["strength", "cement"], server.log()
    # The table's own formula gives 43.8 MPa for the first question, and 405 kg for the second.
    assert [float(value) for *_, value in shown] == pytest.approx([43.8, 405], rel=0.03)
    for command, target, value in shown if shutil.which("curl") else []:
        answer = json.loads(run("sh", "-c", command))
        assert f"{answer['predictions'][0][target]:.1f}" == value
    assert server.http.get("/docs").status_code == server.http.get("/").status_code == 200

    server.restart()
    until(lambda: server.log().count("Still serving") == 2)
    for kind in ("datasets", "jobs", "models"):
        assert len(server.call("GET", f"/v1/{kind}")["items"]) == 1
