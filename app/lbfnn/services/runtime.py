"""All that one instance of the service holds. There is no global state, so several can coexist."""

import logging
import time
from contextlib import AbstractContextManager
from pathlib import Path
from threading import Event, Thread
from typing import Self

from lbfnn.model import warm_up
from lbfnn.services import keys, scratch
from lbfnn.services.cache import ModelCache
from lbfnn.services.reader import Reader
from lbfnn.services.store import Store
from lbfnn.services.supervisor import Supervisor
from lbfnn.settings import Settings
from lbfnn.storage.database import cause_of

POLL_SECONDS = 0.25
log = logging.getLogger(__name__)


class Runtime(Store):
    """Making one touches nothing. It works between `start` and `stop`, or inside `with`."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.models = ModelCache(self.database, self.catalog, settings)
        self.reader = Reader(settings)
        self.ready = False
        """Whether the kernels are compiled."""
        self.draining = False
        """Set this to end waits and event streams, ahead of `stop`."""
        self._supervisor = Supervisor(settings)
        self._stopped = Event()
        self._lost = False

    @property
    def degraded(self) -> bool:
        """Whether the database fails to answer."""
        return self._lost or self.database.stalled

    def start(self) -> None:
        """Migrate and load the catalog. Kernels, reader and worker follow in the background."""
        self.prepare()
        keys.bootstrap(self)
        self.catalog.refresh()
        self.reader, self._supervisor = Reader(self.settings), Supervisor(self.settings)
        self.draining, self._stopped = False, Event()
        Thread(target=self._poll, args=(self._stopped,), daemon=True).start()
        Thread(target=self._warm_up, args=(self.reader, self._supervisor), daemon=True).start()

    def stop(self) -> None:
        self.draining = True
        self._stopped.set()
        self._supervisor.stop()
        self.reader.close()
        self.database.close()

    def scratch(self) -> AbstractContextManager[Path]:
        """A temporary folder for a request's files."""
        return scratch.folder(self.settings)

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def _warm_up(self, reader: Reader, supervisor: Supervisor) -> None:
        started = time.monotonic()
        warm_up()
        self.ready = True
        log.info("ready", extra={"seconds": round(time.monotonic() - started, 2)})
        supervisor.start()
        reader.warm_up()

    def _poll(self, stopped: Event) -> None:
        while not stopped.wait(POLL_SECONDS):
            try:
                with self.database.probe():
                    self.catalog.refresh()
            except Exception as error:
                if not self._lost:
                    log.error("database lost", extra={"cause": cause_of(error)})
                self._lost = True
            else:
                if self._lost:
                    log.info("database back")
                self._lost = False
                self.models.drop_deleted()
