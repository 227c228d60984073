"""New versions of a model, whether trained or imported."""

from sqlalchemy.orm import Session

from lbfnn.storage.lookup import count_up
from lbfnn.storage.rows import JobRow, Json, ModelRow


def add(
    db: Session, name: str, blob: str, description: Json, *, job: JobRow | None = None
) -> ModelRow:
    """Store the next version. The counter outlives every version, so no number is used twice."""
    row = ModelRow(name=name, version=count_up(db, name), blob=blob, description=description)
    if job is not None:
        row.job, row.dataset = job.id, job.dataset
    db.add(row)
    db.flush()
    return row


def ref(row: ModelRow) -> str:
    return f"{row.name}@{row.version}"
