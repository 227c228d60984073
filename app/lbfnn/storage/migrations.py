"""Bring a database to the schema that this version needs."""

from pathlib import Path
from threading import Lock

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.util import CommandError

from lbfnn.errors import Conflict
from lbfnn.storage import queue
from lbfnn.storage.database import Database, translated

_ALEMBIC = Lock()  # it keeps the connection in a module global


def migrate(database: Database) -> None:
    """Apply what is missing. Of several processes that start at once, the first does the work."""
    if database.is_sqlite:
        with translated(), database.engine.connect() as connection:
            connection.execute(sa.text("PRAGMA journal_mode=WAL"))
    _migrate_queue(database)
    with _ALEMBIC, database.write() as db:
        try:
            command.upgrade(alembic_config(db.connection()), "head")
        except CommandError as error:
            detail = f"The database was migrated by a newer lbfnn; upgrade this one. {error}"
            raise Conflict("unknown_schema", detail) from error


def alembic_config(connection: sa.Connection) -> Config:
    packed = Path(__file__).with_name("alembic")  # in a wheel; a checkout has it at the top
    folder = packed if packed.exists() else Path(__file__).parents[3] / "alembic"
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(folder).replace("%", "%%"))
    return config


def _migrate_queue(database: Database) -> None:
    from dbos import DBOS

    with translated():
        DBOS.migrate(database.url.render_as_string(hide_password=False), schema=queue.SCHEMA)
