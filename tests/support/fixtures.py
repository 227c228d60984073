"""The fixtures of every test that needs a server. `-k "not postgres"` halves the time."""

from contextlib import ExitStack

import pytest

from tests.support import postgres as postgresql
from tests.support.processes import Server


@pytest.fixture(scope="session")
def postgres():
    if postgresql.programs() is None:
        pytest.skip("PostgreSQL is not installed")
    with postgresql.Postgres() as running:
        yield running


@pytest.fixture(scope="session")
def sqlite_server(tmp_path_factory):
    """A server that the whole session shares, with no keys. Create none, and use fresh names."""
    with Server(data_dir=tmp_path_factory.mktemp("sqlite") / "data") as running:
        yield running


@pytest.fixture(scope="session")
def postgres_server(tmp_path_factory, postgres):
    folder = tmp_path_factory.mktemp("postgres") / "data"
    with Server(data_dir=folder, database_url=postgres.new_database()) as running:
        yield running


@pytest.fixture(scope="session", params=["sqlite", "postgres"])
def database(request):
    """The kind of database. A test that depends on this runs on both."""
    return request.param


@pytest.fixture(scope="session")
def server(request, database):
    """The shared server, on each database in turn."""
    return request.getfixturevalue(f"{database}_server")


@pytest.fixture(scope="session")
def new_storage(request, database, tmp_path_factory):
    """Makes the settings of an empty database, on each kind in turn."""

    def new():
        shared = request.getfixturevalue("postgres") if database == "postgres" else None
        return {
            "data_dir": tmp_path_factory.mktemp(database) / "data",
            "database_url": shared and shared.new_database(),
        }

    return new


@pytest.fixture
def storage(new_storage):
    return new_storage()


@pytest.fixture
def running():
    """`running(Server(...))` starts a process, and stops it after the test."""
    with ExitStack() as stack:
        yield stack.enter_context
