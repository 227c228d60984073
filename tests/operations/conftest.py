import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def manual():
    return (ROOT / "docs" / "operations.md").read_text()


@pytest.fixture(scope="session")
def example(manual):
    """The one shell example in the manual that holds these words."""

    def find(words):
        (block,) = [b for b in re.findall(r"```sh\n(.*?)```", manual, re.DOTALL) if words in b]
        return block

    return find
