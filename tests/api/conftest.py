import pytest

from lbfnn import fit
from tests.api.support import csv, fresh_name, imported, mixes
from tests.support.processes import QUICK, Server

ORIGIN = "https://app.example"


@pytest.fixture(scope="session")
def local_model():
    return fit(mixes(), **QUICK)


@pytest.fixture(scope="session")
def ref(server, local_model):
    """`local_model` on the shared server."""
    return imported(server, local_model)


@pytest.fixture
def dataset(server):
    return server.upload(csv(mixes()), name=fresh_name())


@pytest.fixture(scope="session")
def guarded(new_storage, local_model):
    """A server with keys, low limits and the model `mixes`. Its jobs stay queued."""
    limits = {
        "max_upload_bytes": "6MiB",
        "max_unpacked_bytes": "8MiB",
        "max_json_bytes": "5MiB",
        "max_columns": 20,
        "max_modelled_columns": 8,
        "max_answer_cells": 2000,
        "max_queued_jobs": 3,
        "max_large_requests": 1,
    }
    settings = {"bootstrap_key": "the-first-key", "cors_origins": ORIGIN, **limits}
    with Server("--no-worker", **new_storage(), **settings) as running:
        imported(running, local_model, "mixes")
        yield running
