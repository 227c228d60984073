"""Runs migrations on the connection that the service passes, or else on the configured database."""

from typing import Any

import sqlalchemy as sa
from alembic import context

from lbfnn.services import scratch
from lbfnn.settings import Settings
from lbfnn.storage.database import Database
from lbfnn.storage.rows import PREFIX, VERSION_TABLE, Base, Moment


def is_ours(name: str | None, kind: str, _: Any) -> bool:
    """The queue's tables, and a host application's, are none of Alembic's business."""
    return kind != "table" or (name or "").startswith(PREFIX)


def render(kind: str, item: Any, _: Any) -> Any:
    return "sa.DateTime()" if kind == "type" and isinstance(item, Moment) else False


def run(connection: sa.Connection) -> None:
    context.configure(
        connection=connection,
        target_metadata=Base.metadata,
        version_table=VERSION_TABLE,
        include_name=is_ours,
        render_item=render,
        render_as_batch=True,
    )
    context.run_migrations()


if "connection" in context.config.attributes:
    run(context.config.attributes["connection"])
else:
    scratch.prepare(Settings())
    with Database(Settings()).write() as db:
        run(db.connection())
