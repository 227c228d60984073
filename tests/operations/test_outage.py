"""A database that is down, and a disk that is full."""

import subprocess
import time

import pytest
import sqlalchemy as sa

from lbfnn.settings import Settings
from lbfnn.storage.database import Database
from tests.support.postgres import Postgres
from tests.support.processes import Process, Server, lbfnn
from tests.support.tables import SLOW, cloud, line
from tests.support.waiting import until


@pytest.mark.usefixtures("postgres")
def test_loaded_models_answer_and_jobs_go_on_while_postgres_is_down(tmp_path, running):
    database = running(Postgres())
    storage = {"data_dir": tmp_path / "data", "database_url": database.url()}
    server = running(Server(**storage, bootstrap_key="a-key-for-this-test", takeover_seconds=3))
    ref = server.train(line(), "loaded")
    before = server.predict("loaded", {"x": 0.5})
    job = server.submit(server.upload(cloud()), **SLOW)
    until(lambda: len(server.events("job started")) == 2)

    database.stop()
    late = running(Process("worker", **storage, takeover_seconds=3))
    until(lambda: server.call("GET", "/readyz")["status"] == "degraded")
    assert server.predict("loaded", {"x": 0.5}) == server.predict(ref, {"x": 0.5}) == before
    for refused in (
        server.http.post("/v1/datasets", content=line()),
        server.http.post("/v1/jobs", json={"dataset": job["dataset"]}),
        server.http.delete(f"/v1/models/{ref}"),
    ):
        assert (refused.status_code, refused.json()["code"]) == (503, "database_unavailable")
        assert int(refused.headers["Retry-After"]) > 0
    assert "database is unavailable" in lbfnn("keys", "list", **storage).stderr
    time.sleep(3)

    database.start()
    until(lambda: server.call("GET", "/readyz")["status"] == "ready")
    until(lambda: late.events("worker ready"))
    assert server.train(line(), "loaded") == "loaded@2"
    assert server.call("POST", f"/v1/jobs/{job['id']}/cancel")["status"] == "cancelled"
    assert not server.events("job handed back") + late.events("job handed back")


@pytest.mark.usefixtures("postgres")
def test_requests_do_not_hang_on_a_postgres_that_is_frozen(tmp_path, running):
    database = running(Postgres())
    server = running(Server("--no-worker", data_dir=tmp_path / "data", database_url=database.url()))
    with database.frozen():
        until(lambda: server.call("GET", "/readyz")["status"] == "degraded")
        server.call("POST", "/v1/datasets", 503, content=line())
    until(lambda: server.call("GET", "/readyz")["status"] == "ready")
    assert server.upload(line())["rows"] == 200


@pytest.fixture
def small_disk(tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    if subprocess.run(["sh", "-c", 'mount -t tmpfs -o size=48m tmpfs "$0"', disk]).returncode:
        pytest.skip("a small disk cannot be mounted here, which takes root on Linux")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


def fill(disk, spare):
    with pytest.raises(OSError, match="No space"):
        (disk / "filler").write_bytes(bytes(2**26))
    with (disk / "filler").open("r+b") as filler:
        filler.truncate(filler.seek(0, 2) - spare)


@pytest.mark.parametrize("full", ["database", "scratch"])
def test_a_full_disk_is_a_clear_error_and_corrupts_nothing(tmp_path, small_disk, running, full):
    data_dir = tmp_path / "data"
    data_dir.mkdir()
    url = f"sqlite:///{small_disk if full == 'database' else data_dir}/lbfnn.db"
    if full == "scratch":
        (data_dir / "scratch").symlink_to(small_disk)
    server = running(Server(data_dir=data_dir, database_url=url))
    ref, large = server.train(line()), cloud(100_000)

    for spare in (len(large) + 2**18, 2**20, 0):
        fill(small_disk, spare)
        assert server.call("POST", "/v1/datasets", 507, content=large)["code"] == "storage_full"
    assert server.predict(ref, {"x": 0.5})["predictions"][0]["y"] == pytest.approx(2, abs=0.05)
    assert len(server.call("GET", "/v1/datasets")["items"]) == 1

    (small_disk / "filler").unlink()
    assert server.upload(large)["rows"] == 100_000
    assert server.train(line())
    database = Database(Settings(database_url=url))
    with database.read() as db:
        assert db.scalar(sa.text("PRAGMA integrity_check")) == "ok"
    database.close()


def test_the_disk_full_error_of_postgres_is_reported_the_same_way(tmp_path, postgres, running):
    url = postgres.new_database()
    server = running(Server("--no-worker", data_dir=tmp_path / "data", database_url=url))
    kept = server.upload(line())
    raise_full = "BEGIN RAISE disk_full; END"
    postgres.execute(
        f"CREATE FUNCTION full_disk() RETURNS trigger AS '{raise_full}' LANGUAGE plpgsql;"
        "CREATE TRIGGER no_room BEFORE INSERT ON lbfnn_parts EXECUTE FUNCTION full_disk()",
        url,
    )
    assert server.call("POST", "/v1/datasets", 507, content=line())["code"] == "storage_full"
    assert server.call("GET", "/v1/datasets")["items"] == [kept]
