"""The tables. Their names carry a prefix, so that a host's database can be shared."""

from datetime import UTC, datetime
from typing import Any, ClassVar
from uuid import uuid4

import sqlalchemy as sa
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column, relationship

PREFIX = "lbfnn_"
VERSION_TABLE = "lbfnn_schema_version"
Json = dict[str, Any]


def new_id() -> str:
    return uuid4().hex


def now() -> datetime:
    return datetime.now(UTC)


class Moment(sa.TypeDecorator[datetime]):
    """A time in UTC, kept without a zone because SQLite has none."""

    impl = sa.DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Any) -> datetime | None:
        return value and value.replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Any) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


class Base(DeclarativeBase):
    type_annotation_map: ClassVar = {
        Json: sa.JSON(none_as_null=True),
        datetime: Moment,
        int: sa.BigInteger().with_variant(sa.Integer, "sqlite"),
    }


class Listed(Base):
    """A row that users look up by `id`, and page through by `position`."""

    __abstract__ = True

    position: Mapped[int] = mapped_column(primary_key=True, sort_order=-1)
    id: Mapped[str] = mapped_column(unique=True, default=new_id, sort_order=-1)
    name: Mapped[str] = mapped_column(sort_order=-1)
    created_at: Mapped[datetime] = mapped_column(default=now, sort_order=-1)


class BlobRow(Base):
    __tablename__ = "lbfnn_blobs"

    id: Mapped[str] = mapped_column(primary_key=True)
    size: Mapped[int]
    created_at: Mapped[datetime] = mapped_column(default=now)


class ChunkRow(Base):
    """A piece of a blob. It has no foreign key, since it is deleted after its blob."""

    __tablename__ = "lbfnn_chunks"

    blob: Mapped[str] = mapped_column(primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    data: Mapped[bytes]


class PartRow(Base):
    """A dataset's upload (number 0) or one of its appends."""

    __tablename__ = "lbfnn_parts"

    dataset: Mapped[str] = mapped_column(sa.ForeignKey("lbfnn_datasets.id"), primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    rows: Mapped[int]
    overrides: Mapped[Json]
    original: Mapped[str] = mapped_column(sa.ForeignKey(BlobRow.id), index=True)
    parquet: Mapped[str] = mapped_column(sa.ForeignKey(BlobRow.id), index=True)


class DatasetRow(Listed):
    __tablename__ = "lbfnn_datasets"

    summary: Mapped[Json]
    overrides: Mapped[Json]
    revision: Mapped[int] = mapped_column(default=0)
    parts: Mapped[list[PartRow]] = relationship(
        order_by=PartRow.number, cascade="all, delete-orphan"
    )


class JobRow(Listed):
    __tablename__ = "lbfnn_jobs"

    dataset: Mapped[str] = mapped_column(index=True)
    training: Mapped[Json]
    # The dataset's summary as it was at submission, kept until the job ends.
    summary: Mapped[Json | None] = mapped_column(deferred=True)
    parts: Mapped[int]
    status: Mapped[str] = mapped_column(default="queued", index=True)
    progress: Mapped[float] = mapped_column(default=0.0)
    stage: Mapped[str] = mapped_column(default="queued")
    model: Mapped[str | None]
    error: Mapped[Json | None]
    # Only the holder of the current attempt may write to the job.
    attempt: Mapped[int] = mapped_column(default=1)
    crashes: Mapped[int] = mapped_column(default=0)
    started_at: Mapped[datetime | None]
    finished_at: Mapped[datetime | None]


class AliasRow(Base):
    __tablename__ = "lbfnn_aliases"

    name: Mapped[str] = mapped_column(primary_key=True)
    alias: Mapped[str] = mapped_column(primary_key=True)
    model: Mapped[str] = mapped_column(sa.ForeignKey("lbfnn_models.id"), index=True)


class ModelRow(Listed):
    __tablename__ = "lbfnn_models"
    __table_args__ = (sa.UniqueConstraint("name", "version"),)

    version: Mapped[int]
    description: Mapped[Json]
    blob: Mapped[str] = mapped_column(sa.ForeignKey(BlobRow.id), index=True)
    dataset: Mapped[str | None]
    job: Mapped[str | None] = mapped_column(unique=True)
    aliases: Mapped[list[AliasRow]] = relationship(
        order_by=AliasRow.alias, cascade="all, delete", lazy="selectin"
    )


class CounterRow(Base):
    """A number that only grows: a model's last version, or the catalog's revision."""

    __tablename__ = "lbfnn_counters"

    name: Mapped[str] = mapped_column(primary_key=True)
    value: Mapped[int]


class KeyRow(Listed):
    __tablename__ = "lbfnn_keys"

    digest: Mapped[str] = mapped_column(unique=True)
    scope: Mapped[str]
    revoked_at: Mapped[datetime | None]


class ReceiptRow(Base):
    """The answer that was given to a request with an idempotency key."""

    __tablename__ = "lbfnn_receipts"

    key: Mapped[str] = mapped_column(primary_key=True)
    fingerprint: Mapped[str]
    answer: Mapped[Json]
    created_at: Mapped[datetime] = mapped_column(default=now, index=True)


class WorkerRow(Base):
    """A heartbeat. Workers watch only whether it changes, so their clocks need not agree."""

    __tablename__ = "lbfnn_workers"

    id: Mapped[str] = mapped_column(primary_key=True)
    seen_at: Mapped[datetime]
