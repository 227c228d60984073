"""Loaded models, bounded in bytes. The one that has gone longest unused leaves first."""

from dataclasses import dataclass
from itertools import count
from threading import Lock

from lbfnn.errors import Conflict
from lbfnn.model import Model
from lbfnn.services.catalog import Catalog, Version
from lbfnn.settings import Settings
from lbfnn.storage import blobs
from lbfnn.storage.database import Database


@dataclass(slots=True)
class _Entry:
    model: Model
    used: int


class ModelCache:
    def __init__(self, database: Database, catalog: Catalog, settings: Settings) -> None:
        self._database = database
        self._catalog = catalog
        self._settings = settings
        self._entries: dict[Version | None, _Entry] = {}  # replaced whole, so reads need no lock
        self._clock = count()
        self._loading = Lock()

    @property
    def nbytes(self) -> int:
        return sum(entry.model.nbytes for entry in self._entries.values())

    def peek(self, ref: str) -> Model | None:
        """The model if it is loaded. This never blocks, and never asks the database."""
        return self._use(self._catalog.versions.get(ref))

    def get(self, ref: str) -> Model:
        if model := self.peek(ref):
            return model
        version = self._catalog.resolve(ref)
        with self._loading:
            return self._use(version) or self._load(version)

    def drop_deleted(self) -> None:
        if self._loading.acquire(blocking=False):
            self._entries = self._living()
            self._loading.release()

    def _living(self) -> dict[Version | None, _Entry]:
        versions = self._catalog.versions
        return {v: entry for v, entry in self._entries.items() if v and versions.get(v.ref) == v}

    def _use(self, version: Version | None) -> Model | None:
        entry = self._entries.get(version)
        if entry is None:
            return None
        entry.used = next(self._clock)
        return entry.model

    def _load(self, version: Version) -> Model:
        try:
            model = Model.from_bytes(blobs.read(self._database, version.blob))
        except Conflict:
            self._catalog.resolve(version.ref)  # NotFound, if it has just been deleted
            raise
        model = model.served(version.ref, max_cells=self._settings.max_answer_cells)
        room = self._settings.model_cache_bytes - model.nbytes
        entries: dict[Version | None, _Entry] = {version: _Entry(model, next(self._clock))}
        for other, entry in sorted(self._living().items(), key=lambda item: -item[1].used):
            room -= entry.model.nbytes
            if room >= 0:
                entries[other] = entry
        self._entries = entries
        return model
