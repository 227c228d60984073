"""The manual's commands for backup and restore, run on a service that is in use."""

import subprocess
import sys
from pathlib import Path

from tests.support import postgres as postgresql
from tests.support.processes import Server, environment, lbfnn
from tests.support.tables import line
from tests.support.waiting import until

EXAMPLES = {"sqlite": ("lbfnn backup", "cp "), "postgres": ("pg_dump", "pg_restore")}


def shell(commands, storage, folder):
    variables = environment(**storage)
    variables["PATH"] = f"{Path(sys.executable).parent}:{postgresql.programs()}:{variables['PATH']}"
    subprocess.run(["sh", "-ec", commands], env=variables, cwd=folder, check=True)


def test_a_restored_backup_has_everything_and_ends_its_jobs(
    database, new_storage, example, tmp_path, running
):
    backup, restore = EXAMPLES[database]
    old, new = new_storage(), new_storage()
    server = running(Server(**old, bootstrap_key="a-key-for-this-test"))
    server.train(line(), "line")
    server.call("PUT", "/v1/models/line/aliases/production", json={"version": 1})
    answer, dataset = server.predict("line", {"x": 0.5}), server.upload(line(), name="line")
    (trainer,) = server.trainers()
    trainer.suspend()  # so that the backup holds a running job
    job = server.submit(dataset)
    until(lambda: len(server.events("job started")) == 2)
    shell(example(backup), old, tmp_path)
    server.stop()

    shell(example(restore), new, tmp_path)
    restored = running(Server(**new, takeover_seconds=2))
    restored.call("GET", "/v1/models", 401)
    restored.http.headers = server.http.headers
    assert restored.wait(job)["model"] == "line@2"
    assert restored.predict("line", {"x": 0.5}) == answer
    assert restored.call("PATCH", f"/v1/datasets/{dataset['id']}") == dataset


def test_a_backup_neither_overwrites_nor_invents(tmp_path):
    assert "There is no" in lbfnn("backup", tmp_path / "copy", data_dir=tmp_path).stderr
    lbfnn("migrate", data_dir=tmp_path)
    assert "exists" in lbfnn("backup", tmp_path / "lbfnn.db", data_dir=tmp_path).stderr
    assert (tmp_path / "lbfnn.db").stat().st_size > 0
