"""Bring a database to the schema that this version needs.

Alembic is slow to import, so a start that finds nothing to do never loads it.
"""

from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING

import sqlalchemy as sa

from lbfnn.errors import Conflict
from lbfnn.storage.database import Database
from lbfnn.storage.rows import VERSION_TABLE

if TYPE_CHECKING:
    from alembic.config import Config

_PACKED = Path(__file__).with_name("alembic")  # in a wheel; a checkout has it at the top
_FOLDER = _PACKED if _PACKED.exists() else Path(__file__).parents[3] / "alembic"
_ALEMBIC = Lock()  # it keeps the connection in a module global


def is_current(database: Database) -> bool:
    head = max(file.name for file in _FOLDER.glob("versions/[0-9]*.py")).partition("_")[0]
    with database.read() as db:
        if not sa.inspect(db.connection()).has_table(VERSION_TABLE):
            return False
        return bool(db.scalar(sa.text(f"SELECT version_num FROM {VERSION_TABLE}")) == head)


def migrate(database: Database) -> None:
    """Apply what is missing. Of several processes that start at once, the first does the work."""
    from alembic import command
    from alembic.util import CommandError

    with _ALEMBIC, database.write() as db:
        try:
            command.upgrade(alembic_config(db.connection()), "head")
        except CommandError as error:
            detail = f"The database was migrated by a newer lbfnn; upgrade this one. {error}"
            raise Conflict("unknown_schema", detail) from error


def alembic_config(connection: sa.Connection) -> "Config":
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(_FOLDER).replace("%", "%%"))
    return config
