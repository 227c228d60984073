"""Access keys. Only their digests are stored."""

import logging
import os
import secrets
from pathlib import Path
from tempfile import NamedTemporaryFile

import sqlalchemy as sa
from sqlalchemy.orm import Session

from lbfnn.errors import InvalidInput
from lbfnn.schemas.keys import SECRET_PREFIX, Key, KeyRequest, NewKey
from lbfnn.schemas.pages import Page, Paging
from lbfnn.services.catalog import digest, key_of
from lbfnn.services.receipts import Receipt
from lbfnn.services.store import Store
from lbfnn.settings import Settings
from lbfnn.storage import lookup
from lbfnn.storage.rows import KeyRow, now

FIRST_KEY = KeyRequest(name="bootstrap", scope="admin")
log = logging.getLogger(__name__)


def create(store: Store, request: KeyRequest, *, idempotency_key: str | None = None) -> NewKey:
    receipt = Receipt(idempotency_key, NewKey, request)
    secret = new_secret()
    with store.catalog.change() as db:
        if earlier := receipt.earlier(db):
            return earlier
        key = NewKey(**dict(_add(db, request, secret)), key=None)
        return receipt.record(db, key).model_copy(update={"key": secret})


def page(store: Store, paging: Paging) -> Page[Key]:
    with store.database.read() as db:
        return lookup.page(db, KeyRow, paging, key_of)


def every(store: Store) -> list[Key]:
    with store.database.read() as db:
        return [key_of(row) for row in db.scalars(sa.select(KeyRow).order_by(-KeyRow.position))]


def revoke(store: Store, id: str) -> Key:
    """End a key, given its id or its secret. Its row stays, so access never reopens."""
    with store.catalog.change() as db:
        by_secret = db.scalar(sa.select(KeyRow).filter_by(digest=digest(id)))
        row = by_secret or lookup.require(db, KeyRow, id)
        row.revoked_at = row.revoked_at or now()
        return key_of(row)


def bootstrap(store: Store) -> None:
    """Store the key that the settings supply, or make a first one where keys are required."""
    supplied = _supplied(store.settings)
    if supplied is None and store.settings.access != "keys":
        return
    known = sa.select(KeyRow.id)
    if supplied is not None:
        known = known.filter_by(digest=digest(supplied))
    with store.database.read() as db:  # first, so that a restart needs no room on the disk
        if db.scalar(known.limit(1)):
            return
    with store.catalog.change() as db:
        if db.scalar(known.limit(1)) is None:
            _add(db, FIRST_KEY, supplied or _write_first_key(store.settings))


def new_secret() -> str:
    return SECRET_PREFIX + secrets.token_urlsafe(32)


def write_secret(path: Path, secret: str) -> None:
    """Write a file that only its owner can read, whole or not at all."""
    with NamedTemporaryFile("w", dir=path.parent, delete=False) as file:
        print(secret, file=file, flush=True)
        os.fsync(file)
    Path(file.name).replace(path)


def _add(db: Session, request: KeyRequest, secret: str) -> Key:
    row = KeyRow(name=request.name, scope=request.scope, digest=digest(secret))
    db.add(row)
    db.flush()
    return key_of(row)


def _supplied(settings: Settings) -> str | None:
    if settings.bootstrap_key is not None:
        secret = settings.bootstrap_key.get_secret_value().strip()
    elif settings.bootstrap_key_file is not None:
        secret = settings.bootstrap_key_file.read_text().strip()
    else:
        return None
    if not (secret and secret.isascii() and secret.isprintable()):
        detail = "The bootstrap key must be one line of ASCII text, and not empty."
        raise InvalidInput("invalid_setting", detail)
    return secret


def _write_first_key(settings: Settings) -> str:
    secret = new_secret()
    path = settings.data_dir / "bootstrap.key"
    write_secret(path, secret)
    log.warning("the first key was written to a file", extra={"path": str(path)})
    return secret
