"""The part of the service that needs no model code: workers and key commands use it alone."""

from lbfnn.services import scratch
from lbfnn.services.catalog import Catalog
from lbfnn.settings import Settings
from lbfnn.storage.database import Database
from lbfnn.storage.migrations import migrate
from lbfnn.storage.queue import Queue


class Store:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.database = Database(settings)
        self.queue = Queue(self.database)
        self.catalog = Catalog(self.database)

    def prepare(self) -> None:
        """Make the data folder and migrate the database."""
        scratch.prepare(self.settings)
        migrate(self.database)
