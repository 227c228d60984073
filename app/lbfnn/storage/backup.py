"""A consistent copy of a SQLite database that is in use."""

from pathlib import Path

import sqlalchemy as sa

from lbfnn.errors import InvalidInput
from lbfnn.storage.database import Database


def copy_sqlite(database: Database, file: Path) -> None:
    if not database.is_sqlite:
        raise InvalidInput("not_sqlite", "This is a PostgreSQL database. Copy it with pg_dump.")
    database.require_file()
    if file.exists():
        raise InvalidInput("file_exists", f"{file} exists already. Give each backup a new name.")
    file.touch(mode=0o600, exist_ok=False)
    try:
        with database.read() as db:
            db.execute(sa.text("VACUUM INTO :file"), {"file": str(file.resolve())})
    except BaseException:
        file.unlink()
        raise
