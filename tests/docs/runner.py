"""Runs the code blocks of a Markdown page, in order, against a test server.

Blocks of `python`, `sh`, `bash` and `js` are run, unless `no-run` follows the language. A page's
Python blocks share their names, and its shell blocks their variables. A `json answer` block must
have the fields of what the block before it printed.
"""

import io
import json
import os
import re
import subprocess
import sys
from contextlib import chdir, redirect_stdout
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

from tests.support.processes import environment

_FENCE = re.compile(r"^```(\w*) *(.*?)\n(.*?)^```", re.MULTILINE | re.DOTALL)
_DEFAULT_ADDRESS = re.compile(r"(127\.0\.0\.1|localhost):8000")
_SHELL = """set -aeuo pipefail
curl() {{ command curl --silent --show-error --fail-with-body "$@"; }}
[ ! -e .variables ] || source .variables
{code}
export -p > .variables
"""


class Block(NamedTuple):
    language: str
    mark: str
    code: str
    line: int


def blocks(page):
    text = page.read_text()
    return [Block(*m.groups(), text.count("\n", 0, m.end(2)) + 1) for m in _FENCE.finditer(text)]


class Run:
    """One page's run. `names` holds its Python names, and `printed` each block's output."""

    def __init__(self, page, url, folder):
        self.page, self.url, self.folder = page, url, folder
        self.names, self.printed = {"__name__": "example"}, []
        programs = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        self.environment = environment(url=url) | {"PATH": programs, "NO_PROXY": "127.0.0.1"}

    def all(self):
        runners = {"python": self.python, "sh": self.shell, "bash": self.shell, "js": self.node}
        for block in blocks(self.page):
            code = _DEFAULT_ADDRESS.sub(self.url.removeprefix("http://"), block.code)
            if (block.language, block.mark) == ("json", "answer"):
                shown, printed = json.loads(code), json.loads(self.printed[-1])
                assert _fields(shown) <= _fields(printed), f"{self.page.name}:{block.line}"
            elif block.language in runners and block.mark != "no-run":
                self.printed.append(runners[block.language](block._replace(code=code)))
        return self

    def python(self, block):
        with (
            chdir(self.folder),
            patch.dict(os.environ, self.environment, clear=True),
            redirect_stdout(io.StringIO()) as output,
        ):
            exec(compile("\n" * block.line + block.code, self.page, "exec"), self.names)
        return output.getvalue()

    def shell(self, block):
        return self._process(block, "bash", "-c", _SHELL.format(code=block.code))

    def node(self, block):
        return self._process(block, "node", "--input-type=module", "--eval", block.code)

    def _process(self, block, *command):
        done = subprocess.run(
            command,
            cwd=self.folder,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, f"{self.page.name}:{block.line}\n{done.stdout}{done.stderr}"
        return done.stdout


def _fields(value, path=()):
    """The path of every field in a JSON value, with all items of a list as one."""
    if isinstance(value, dict):
        return {path}.union(*(_fields(inner, (*path, key)) for key, inner in value.items()))
    if isinstance(value, list):
        return {path}.union(*(_fields(inner, path) for inner in value))
    return {path}
