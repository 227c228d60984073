import shutil

import numpy as np
import polars as pl
import pytest

from lbfnn import fit
from lbfnn.cli import demo
from tests.docs.runner import Run, blocks
from tests.support.processes import Server

_NEEDS = {"sh": ["curl", "jq"], "bash": ["curl", "jq"], "js": ["node"]}


def mixes():
    """The demo's table, with an identifier, a category and a column that is often 0."""
    table, random = demo.table(), np.random.default_rng(1)
    north = random.random(table.height) < 0.5
    slag = np.where(north, random.uniform(20, 160, table.height).round(), 0)
    return table.select(
        pl.Series("batch", [f"B-{row:04}" for row in range(table.height)]),
        "cement",
        pl.Series("slag", slag),
        "water",
        "age",
        pl.Series("plant", np.where(north, "north", "south")),
        (pl.col("strength") * pl.Series(1 + slag / 1000)).round(1),
    )


@pytest.fixture(scope="session")
def stock():
    """The files of the models that every page's server starts with."""
    tables = {"demo": demo.table(), "mixes": mixes()}
    return {
        name: fit(table, variant="auto", params={"effort": "fast"}).to_bytes()
        for name, table in tables.items()
    }


@pytest.fixture
def run_page(stock, running, tmp_path):
    """Runs a page in a folder with mixes.csv, against a new server with `demo` and `mixes`."""

    def run(page):
        for program in {name for block in blocks(page) for name in _NEEDS.get(block.language, [])}:
            if not shutil.which(program):
                pytest.skip(f"{program} is not installed")
        server = running(Server(data_dir=tmp_path / "data"))
        for name, file in stock.items():
            server.call("POST", "/v1/models", 201, params={"name": name}, content=file)
        mixes().write_csv(tmp_path / "mixes.csv")
        return Run(page, server.url, tmp_path).all()

    return run
