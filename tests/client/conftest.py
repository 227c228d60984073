from contextlib import ExitStack
from functools import partial

import pytest

from lbfnn import fit
from tests.client.support import MODELLED, connected, varied
from tests.support.processes import QUICK


@pytest.fixture(params=["blocking", "awaiting"])
def connect(request):
    """`connect(url, ...)` gives each kind of client in turn."""
    with ExitStack() as stack:
        yield partial(connected, stack, request.param)


@pytest.fixture
def client(connect, sqlite_server):
    return connect(sqlite_server.url)


@pytest.fixture(scope="session")
def local():
    return fit(varied(), columns=MODELLED, reading={"missing": ["-999"]}, **QUICK)
