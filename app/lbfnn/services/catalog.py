"""What queries need to know of the database, in memory: which models and keys there are.

Every change to them counts up one revision. Each process polls that number, and reloads on news.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from hashlib import sha256
from threading import Lock
from typing import NamedTuple

import sqlalchemy as sa
from sqlalchemy.orm import Session

from lbfnn.errors import NotFound, Unavailable, listing
from lbfnn.schemas.keys import Key
from lbfnn.storage.database import Database
from lbfnn.storage.lookup import count_up
from lbfnn.storage.rows import AliasRow, CounterRow, KeyRow, ModelRow

_REVISION = "@revision"  # the other counters are named after models, and no name has an @
_READ_REVISION = sa.select(CounterRow.value).filter_by(name=_REVISION)


class Version(NamedTuple):
    id: str
    ref: str
    blob: str


class Catalog:
    def __init__(self, database: Database) -> None:
        self.versions: dict[str, Version] = {}
        """By every ref that there is."""
        self.ever_had_keys = True
        self._keys: dict[str, Key] = {}
        self._database = database
        self._revision: int | None = -1
        self._lock = Lock()

    def refresh(self) -> None:
        with self._database.read() as db:
            if db.scalar(_READ_REVISION) == self._revision:
                return
            with self._lock:
                revision = db.scalar(_READ_REVISION)
                rows = db.scalars(sa.select(KeyRow)).all()
                self._keys = {row.digest: key_of(row) for row in rows if not row.revoked_at}
                self.ever_had_keys = bool(rows)
                self.versions = _versions(db)
                self._revision = revision

    @contextmanager
    def change(self) -> Iterator[Session]:
        """A transaction on models, aliases or keys, which this process sees at once."""
        with self._database.write() as db:
            yield db
            announce(db)
        with suppress(Unavailable):  # the change is stored, and the next poll brings it
            self.refresh()

    def peek_key(self, secret: str) -> Key | None:
        """A key that is in force, without asking the database."""
        return self._keys.get(digest(secret))

    def find_key(self, secret: str) -> Key | None:
        self.refresh()
        return self.peek_key(secret)

    def resolve(self, ref: str) -> Version:
        """What `ref` means now, or in an outage what it last meant."""
        try:
            self.refresh()
        except Unavailable:
            if ref not in self.versions:
                raise
        versions = self.versions
        if ref not in versions:
            raise _unknown(ref, versions)
        return versions[ref]


def announce(db: Session) -> None:
    """Have every process reload its catalog once this transaction commits."""
    count_up(db, _REVISION)


def digest(secret: str) -> str:
    return sha256(secret.encode(errors="replace")).hexdigest()


def key_of(row: KeyRow) -> Key:
    return Key.model_validate(row, from_attributes=True)


def _versions(db: Session) -> dict[str, Version]:
    columns = ModelRow.id, ModelRow.name, ModelRow.version, ModelRow.blob, AliasRow.alias
    query = sa.select(*columns).outerjoin(AliasRow).order_by(ModelRow.version)
    versions = {}
    for id, name, number, blob, alias in db.execute(query):
        version = Version(id, f"{name}@{number}", blob)
        versions[version.ref] = versions[f"{name}@latest"] = version
        if alias is not None:
            versions[f"{name}@{alias}"] = version
        versions[name] = versions.get(f"{name}@production", version)
    return versions


def _unknown(ref: str, versions: dict[str, Version]) -> NotFound:
    name = ref.partition("@")[0]
    if name in versions:
        cure = f"There are {listing(known for known in versions if known.startswith(name + '@'))}."
    elif versions:
        cure = f"The models are {listing(known for known in versions if '@' not in known)}."
    else:
        cure = "Train or import one first."
    return NotFound("model_not_found", f"There is no model {ref[:200]!r}. {cure}")
