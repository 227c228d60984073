"""Runs what "Copy as curl" and "Copy as Python" put on the clipboard."""

import ast
import json
import subprocess
import sys

from playwright.sync_api import expect

from tests.support.processes import environment


def run_copies(console, key=None):
    """The predictions of the command and of the program."""
    curl = _run(console, "curl", "sh", key)
    python = _run(console, "Python", sys.executable, key)
    return [json.loads(curl)["predictions"][0], ast.literal_eval(python)[0]]


def _run(console, language, interpreter, key):
    console.click(f"Copy as {language}")
    expect(console.page.get_by_text("Copied.")).to_be_visible()
    code = console.page.evaluate("navigator.clipboard.readText()")
    assert key is None or key not in code
    command, variables = [interpreter, "-c", code], environment(key=key) | {"no_proxy": "*"}
    return subprocess.run(command, env=variables, stdout=subprocess.PIPE, text=True).stdout
