from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa

from lbfnn import fit
from lbfnn.errors import Conflict, InvalidInput, NotFound
from lbfnn.schemas.keys import KeyRequest
from lbfnn.schemas.pages import Paging
from lbfnn.services import keys, models
from lbfnn.services.runtime import Runtime
from tests.support.processes import QUICK
from tests.support.tables import line
from tests.support.waiting import until


@pytest.fixture(scope="module")
def model():
    return fit(line(), **QUICK)


@pytest.fixture
def store(rt, file, model):
    path = file(model.to_bytes())
    return lambda name: models.import_file(rt, path, name=name).model


def test_versions_count_up_and_are_never_used_again(rt, store):
    with ThreadPoolExecutor() as pool:
        assert sorted(pool.map(store, ["counted"] * 5)) == [f"counted@{n}" for n in range(1, 6)]
    models.delete(rt, "counted", all=True)
    assert store("counted") == "counted@6"


def test_a_bare_name_means_production_and_else_the_latest(rt, store):
    store("named"), store("named")
    assert rt.models.get("named").model == "named@2"
    assert models.set_alias(rt, "named", "production", version=1).aliases == ["production"]
    store("named")
    assert [rt.models.get(ref).model for ref in ("named", "named@latest")] == ["named@1", "named@3"]
    with pytest.raises(Conflict, match="production"):
        models.delete(rt, "named@1")
    models.set_alias(rt, "named", "production", version=2)
    models.delete(rt, "named@1")
    models.delete_alias(rt, "named", "production")
    assert rt.models.get("named").model == "named@3"


@pytest.mark.parametrize(
    ("ref", "all"), [("kept", False), ("kept@latest", False), ("kept@1", True)]
)
def test_deleting_says_exactly_what_to_delete(rt, store, ref, all):
    newest = store("kept")
    with pytest.raises(InvalidInput):
        models.delete(rt, ref, all=all)
    assert models.get(rt, "kept").model == newest


def test_a_damaged_file_is_not_imported(rt, file, model):
    with pytest.raises(InvalidInput):
        models.import_file(rt, file(model.to_bytes()[:-8]), name="damaged")
    assert models.page(rt, Paging(), name="damaged").items == []


def test_changes_reach_another_replica_by_themselves(rt, settings, store):
    store("shared"), store("shared")
    key = keys.create(rt, KeyRequest())
    with Runtime(settings) as other:
        other.models.get("shared@1"), other.models.get("shared@2")
        assert other.catalog.peek_key(key.key).id == key.id
        models.set_alias(rt, "shared", "production", version=1)
        until(lambda: other.models.peek("shared").model == "shared@1", 2)
        keys.revoke(rt, key.id)
        until(lambda: other.catalog.peek_key(key.key) is None, 2)
        assert other.catalog.ever_had_keys
        models.delete_alias(rt, "shared", "production")
        models.delete(rt, "shared", all=True)
        until(lambda: other.models.nbytes == 0, 2)
        with pytest.raises(NotFound):
            other.models.get("shared@1")


def test_the_cache_drops_the_least_lately_used_and_a_hit_runs_no_sql(settings, store, model):
    a, b, c = (store("cached") for _ in range(3))
    small = Runtime(settings.model_copy(update={"model_cache_bytes": int(2.5 * model.nbytes)}))
    for ref in (a, b, a, c):
        small.models.get(ref)
    sa.event.listen(small.database.engine, "checkout", lambda *_: pytest.fail("asked the database"))
    assert (small.models.get(a).model, small.models.get(c).model) == (a, c)
    assert small.models.peek(b) is None
    small.stop()


def test_a_key_is_stored_neither_in_its_row_nor_in_its_receipt(rt):
    first, again = (keys.create(rt, KeyRequest(), idempotency_key="key") for _ in range(2))
    assert (again.id, again.key) == (first.id, None)
    with rt.database.read() as db:
        for table in ("lbfnn_keys", "lbfnn_receipts"):
            assert first.key not in str(db.execute(sa.text(f"SELECT * FROM {table}")).all())
