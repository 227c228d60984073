from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa
from alembic import command

from lbfnn.errors import Conflict
from lbfnn.services.store import Store
from lbfnn.settings import Settings
from lbfnn.storage.migrations import alembic_config
from tests.support.processes import lbfnn


@pytest.fixture
def store(storage):
    made = Store(Settings(**storage))
    made.settings.data_dir.mkdir()
    yield made
    made.database.close()


def test_the_migrations_give_the_tables_and_leave_a_hosts_alone(store):
    with store.database.write() as db:
        for table in ("alembic_version", "jobs", "models"):
            db.execute(sa.text(f"CREATE TABLE {table} AS SELECT 'theirs' AS owner"))
    store.prepare()
    with store.database.write() as db:
        command.check(alembic_config(db.connection()))
        assert db.scalar(sa.text("SELECT owner FROM alembic_version")) == "theirs"


def test_simultaneous_first_starts_migrate_once(storage, store):
    with ThreadPoolExecutor() as pool:
        ended = list(pool.map(lambda _: lbfnn("migrate", **storage), range(4)))
    assert [(done.returncode, done.stderr) for done in ended] == [(0, "")] * 4
    with store.database.read() as db:
        assert db.scalar(sa.text("SELECT count(*) FROM lbfnn_schema_version")) == 1


def test_instances_of_one_process_can_migrate_at_once(new_storage):
    stores = [Store(Settings(**new_storage())) for _ in range(3)]
    with ThreadPoolExecutor() as pool:
        list(pool.map(Store.prepare, stores * 2))
    for store in stores:
        with store.database.write() as db:
            command.check(alembic_config(db.connection()))
        store.database.close()


def test_a_newer_schema_is_refused(store):
    store.prepare()
    with store.database.write() as db:
        db.execute(sa.text("UPDATE lbfnn_schema_version SET version_num = '9999'"))
    with pytest.raises(Conflict, match="newer lbfnn"):
        store.prepare()


def test_only_the_owner_can_read_the_data(tmp_path):
    Store(Settings(data_dir=tmp_path / "data")).prepare()
    assert (tmp_path / "data").stat().st_mode & 0o777 == 0o700
    assert (tmp_path / "data" / "lbfnn.db").stat().st_mode & 0o777 == 0o600
