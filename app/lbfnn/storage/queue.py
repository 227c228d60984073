"""The job queue. Each attempt at a job is one DBOS workflow, enqueued in our own transaction.

DBOS is slow to import and not needed to answer queries, so it is loaded on first use.
"""

from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from sqlalchemy.orm import Session

from lbfnn.storage.database import Database, translated

if TYPE_CHECKING:
    from dbos import DBOSClient

APPLICATION = QUEUE = "lbfnn"
WORKFLOW = "train"
SCHEMA = "lbfnn_queue"
VERSION = "1"  # DBOS runs only workflows of its own version, so a new one would strand jobs


class Attempt(NamedTuple):
    job: str
    number: int

    @property
    def workflow(self) -> str:
        return f"{self.job}-{self.number}"


class Queue:
    def __init__(self, database: Database) -> None:
        self.database = database
        self._prepared = False

    def prepare(self) -> None:
        """Migrate DBOS's own tables. Call this before `enqueue`, outside any transaction."""
        from dbos import DBOS

        if not self._prepared:
            with translated():
                DBOS.migrate(self.database.url.render_as_string(hide_password=False), schema=SCHEMA)
            self._prepared = True

    def connection(self) -> dict[str, Any]:
        """The arguments that a DBOS worker and a DBOS client share."""
        from dbos import DBOSPortableJSONSerializer

        return {
            "system_database_engine": self.database.engine,
            "dbos_system_schema": SCHEMA,
            "serializer": DBOSPortableJSONSerializer(),
            "use_listen_notify": False,
        }

    @cached_property
    def client(self) -> "DBOSClient":
        from dbos import DBOSClient

        return DBOSClient(
            **self.connection(),
            application_name=APPLICATION,
            lazy=True,
            retry_connection_errors=False,
        )

    def enqueue(self, db: Session, attempt: Attempt) -> None:
        self.client.enqueue_in_transaction(
            db,
            {
                "queue_name": QUEUE,
                "workflow_name": WORKFLOW,
                "workflow_id": attempt.workflow,
                "app_version": VERSION,
                "priority": 2 if attempt.number == 1 else 1,  # a job that was handed back is next
            },
            *attempt,
        )

    def taken(self) -> dict[Attempt, str | None]:
        """The attempts that have left the queue, each with its worker, or None if it is over."""
        statuses = ["PENDING", "SUCCESS", "ERROR", "CANCELLED", "MAX_RECOVERY_ATTEMPTS_EXCEEDED"]
        with translated():
            found = self.client.list_workflows(status=statuses, load_input=False, load_output=False)
        return {
            _attempt(w.workflow_id): w.executor_id if w.status == "PENDING" else None for w in found
        }

    def forget(self, attempt: Attempt) -> None:
        with translated():
            self.client.delete_workflow(attempt.workflow)


def _attempt(workflow: str) -> Attempt:
    job, number = workflow.split("-")
    return Attempt(job, int(number))
