"""A throwaway PostgreSQL on a free port."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

import psutil
import sqlalchemy as sa

from tests.support.waiting import free_port


def programs():
    """The folder that holds PostgreSQL's programs, or None. Debian keeps them off the PATH."""
    folders = [os.environ["PATH"], *map(str, sorted(Path("/usr/lib/postgresql").glob("*/bin")))]
    found = shutil.which("initdb", path=os.pathsep.join(folders))
    return Path(found).resolve().parent if found else None


class Postgres:
    def __init__(self, *, durable=False, password=None):
        self.password = password
        self.port = free_port()
        self.folder = Path(tempfile.mkdtemp(prefix="lbfnn-postgres-"))
        self._options = f"-p {self.port} -h 127.0.0.1 -k {self.folder} -c fsync={durable}"
        self._user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL will not run as root
        if self._user:
            shutil.chown(self.folder, self._user)

    def __enter__(self):
        access = ["--auth=trust"]
        if self.password:
            (self.folder / "password").write_text(self.password)
            access = ["--auth=scram-sha-256", "--pwfile=password"]
        self.run("initdb", "-U", "lbfnn", "-E", "UTF8", "--no-locale", "--no-sync", *access)
        self.start()
        return self

    def __exit__(self, *_):
        if (self.folder / "data" / "postmaster.pid").exists():
            self.stop()
        shutil.rmtree(self.folder)

    def start(self):
        self.run("pg_ctl", "start", "-w", "-l", "log", "-o", self._options)

    def stop(self):
        """Stop with no checkpoint, as in a crash."""
        self.run("pg_ctl", "stop", "-w", "-m", "immediate")

    @contextmanager
    def frozen(self):
        """Its connections stay open, and nothing answers on them."""
        main = psutil.Process(int((self.folder / "data" / "postmaster.pid").read_text().split()[0]))
        main.suspend()
        processes = [main, *main.children()]
        try:
            for process in processes:
                process.suspend()
            yield
        finally:
            for process in processes:
                process.resume()

    def run(self, program, *arguments):
        done = subprocess.run(
            [programs() / program, *arguments],
            user=self._user,
            cwd=self.folder,
            env=os.environ | {"PGDATA": str(self.folder / "data")},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stdout + done.stderr

    def url(self, database="postgres"):
        user = f"lbfnn:{self.password}" if self.password else "lbfnn"
        return f"postgresql://{user}@127.0.0.1:{self.port}/{database}"

    def execute(self, statement, url=None):
        options = {"isolation_level": "AUTOCOMMIT", "poolclass": sa.NullPool}
        engine = sa.create_engine(url or self.url(), **options)
        with engine.connect() as connection:
            connection.execute(sa.text(statement))

    def new_database(self):
        name = f"test_{uuid4().hex}"
        self.execute(f"CREATE DATABASE {name}")
        return self.url(name)
