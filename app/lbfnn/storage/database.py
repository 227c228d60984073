"""The engine, and the one place where transactions begin and end."""

import math
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Session

from lbfnn.errors import InvalidInput, LbfnnError, StorageFull, Unavailable
from lbfnn.settings import Settings

WRITER_LOCK = int.from_bytes(b"lbfnn")
LOCK_SECONDS = 30
STALL_SECONDS = 5


class Database:
    def __init__(self, settings: Settings) -> None:
        self.url = database_url(settings)
        self.is_sqlite = self.url.get_backend_name() == "sqlite"
        self.engine = _sqlite_engine(self.url) if self.is_sqlite else _postgres_engine(self.url)
        self._probe_began = math.inf

    @property
    def file(self) -> Path:
        """Where SQLite keeps the database."""
        return Path(str(self.url.database))

    @property
    def stalled(self) -> bool:
        """Whether the database has stopped answering without closing its connections."""
        return time.monotonic() - self._probe_began > STALL_SECONDS

    @contextmanager
    def probe(self) -> Iterator[None]:
        """Marks a quick query. While it hangs, others are refused and do not pile up behind it."""
        self._probe_began = time.monotonic()
        try:
            yield
        finally:
            self._probe_began = math.inf

    @contextmanager
    def read(self) -> Iterator[Session]:
        if self.stalled:
            raise _unavailable()
        with translated(), Session(self.engine, expire_on_commit=False) as db:
            yield db

    @contextmanager
    def write(self, *, alone: bool = True) -> Iterator[Session]:
        """A transaction that commits on leaving.

        Writers take turns on both databases, so what one has checked holds until it commits.
        A write that depends on no check passes `alone=False`, and on PostgreSQL waits for nobody.
        """
        with self.read() as db, db.begin():
            if self.is_sqlite:
                db.execute(sa.text("BEGIN IMMEDIATE"))
            elif alone:
                db.execute(_TAKE_TURN)
            yield db

    def require_file(self) -> None:
        if self.is_sqlite and not self.file.exists():
            raise InvalidInput("no_database", f"There is no {self.file}. Set --data-dir.")

    def create_file(self) -> None:
        """Make SQLite's file, private and with the log that lets reads go on during a write."""
        with suppress(FileExistsError):
            self.file.touch(mode=0o600, exist_ok=False)
        deadline = time.monotonic() + LOCK_SECONDS
        while True:
            try:
                with self.read() as db:
                    db.execute(sa.text("PRAGMA journal_mode=WAL"))
                return
            except Unavailable:  # this one statement does not wait for another process's lock
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.05)

    def close(self) -> None:
        self.engine.dispose()


# Pages of 64 kB store an upload three times as fast as the usual 4 kB. Only a new file takes them.
_PRAGMAS = """
    PRAGMA page_size=65536;
    PRAGMA synchronous=FULL;
    PRAGMA foreign_keys=ON;
    PRAGMA wal_autocheckpoint=256;
    PRAGMA journal_size_limit=67108864;
"""

# The timeouts keep a frozen process from holding everyone up.
_TAKE_TURN = sa.select(
    sa.func.set_config("idle_in_transaction_session_timeout", f"{LOCK_SECONDS // 2}s", True),
    sa.func.set_config("lock_timeout", f"{LOCK_SECONDS}s", True),
    sa.func.pg_advisory_xact_lock(WRITER_LOCK),
)


def database_url(settings: Settings) -> sa.URL:
    if settings.database_url is None:
        return sa.URL.create("sqlite", database=str(settings.data_dir / "lbfnn.db"))
    try:
        url = sa.make_url(settings.database_url)
    except (sa.exc.ArgumentError, ValueError):
        raise _bad_url() from None
    if url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
        return url.set(drivername="sqlite")
    if url.get_backend_name() not in ("postgres", "postgresql"):
        raise _bad_url()
    if settings.database_password_file:
        url = url.set(password=settings.database_password_file.read_text().strip())
    return url.set(drivername="postgresql+psycopg")


def _bad_url() -> InvalidInput:
    detail = "The database URL must be postgresql://USER:PASSWORD@HOST/NAME or sqlite:///FILE."
    return InvalidInput("invalid_setting", detail)


def _sqlite_engine(url: sa.URL) -> sa.Engine:
    engine = sa.create_engine(
        url, hide_parameters=True, max_overflow=-1, connect_args={"timeout": LOCK_SECONDS}
    )

    @sa.event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: Any) -> None:
        connection.executescript(_PRAGMAS)

    return engine


def _postgres_engine(url: sa.URL) -> sa.Engine:
    patience = {"connect_timeout": "3", "tcp_user_timeout": "10000", "keepalives_idle": "5"}
    return sa.create_engine(
        url.set(query={**patience, **url.query}),
        hide_parameters=True,
        pool_pre_ping=True,
        pool_timeout=10,
    )


@contextmanager
def translated() -> Iterator[None]:
    """Report an outage or a full disk as the product's own errors."""
    try:
        yield
    except sa.exc.TimeoutError as error:
        raise _unavailable() from error
    except sa.exc.DBAPIError as error:
        if isinstance(error, sa.exc.OperationalError) or error.connection_invalidated:
            raise (disk_full() if _is_full(error.orig) else _unavailable()) from error
        raise


def cause_of(error: BaseException) -> str:
    """What the driver said. It names hosts and users, so it is for operators only."""
    return " ".join(str(getattr(error.__cause__, "orig", error)).split())


def _is_full(error: Any) -> bool:
    if isinstance(error, sqlite3.Error):
        return error.sqlite_errorcode in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_SHMSIZE)
    return bool(error.sqlstate == "53100")


def _unavailable() -> LbfnnError:
    return Unavailable("database_unavailable", "The database is unavailable. Try again shortly.")


def disk_full() -> LbfnnError:
    detail = "The server's disk is full, and nothing was stored. Free some space and try again."
    return StorageFull("storage_full", detail)
