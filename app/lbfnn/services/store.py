"""The part of the service that needs no model code: workers and key commands use it alone."""

from lbfnn.errors import Unavailable
from lbfnn.services import scratch
from lbfnn.services.catalog import Catalog
from lbfnn.settings import Settings
from lbfnn.storage import migrations
from lbfnn.storage.database import Database, cause_of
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
        try:
            if self.database.is_sqlite:
                self.database.create_file()
            if not migrations.is_current(self.database):
                migrations.migrate(self.database)
                self.queue.prepare()
        except Unavailable as error:
            detail = f"The database is unavailable: {cause_of(error)}"
            raise Unavailable(error.code, detail) from None
