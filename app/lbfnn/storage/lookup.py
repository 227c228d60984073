"""Queries that all kinds of rows share."""

import re
from collections.abc import Callable
from typing import TypeVar

import sqlalchemy as sa
from sqlalchemy.orm import Session

from lbfnn.errors import NotFound
from lbfnn.schemas.pages import Page, Paging
from lbfnn.storage.rows import CounterRow, Listed

R = TypeVar("R", bound=Listed)
T = TypeVar("T")


def is_storable(text: str) -> bool:
    """PostgreSQL refuses a NUL, and both refuse half a surrogate pair, even in a comparison."""
    return not re.search("[\0\ud800-\udfff]", text)


def require(db: Session, table: type[R], id: str) -> R:
    row = db.scalar(sa.select(table).where(table.id == id)) if is_storable(id) else None
    if row is None:
        kind = table.__name__.removesuffix("Row").lower()
        detail = f"There is no {kind} with the id {id[:100]!r}. List the {kind}s to see their ids."
        raise NotFound(f"{kind}_not_found", detail)
    return row


def page(
    db: Session, table: type[R], paging: Paging, shape: Callable[[R], T], **equal: str | None
) -> Page[T]:
    """The newest rows before the cursor, among those that match each filter that is given."""
    filters = {column: value for column, value in equal.items() if value is not None}
    if not all(map(is_storable, filters.values())):
        return Page(items=[], next=None)
    query = sa.select(table).filter_by(**filters).order_by(table.position.desc())
    if paging.cursor is not None:
        query = query.where(table.position < int(paging.cursor))
    rows = db.scalars(query.limit(paging.limit + 1)).all()
    cursor = str(rows[-2].position) if len(rows) > paging.limit else None
    return Page(items=[shape(row) for row in rows[: paging.limit]], next=cursor)


def count_up(db: Session, name: str) -> int:
    counter = db.get(CounterRow, name) or CounterRow(name=name, value=0)
    counter.value += 1
    db.add(counter)
    return counter.value
