"""Create the tables."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

INTEGER = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def column(name: str, kind: Any = sa.String, *rules: Any, **options: Any) -> sa.Column[Any]:
    return sa.Column(name, kind, *rules, **{"nullable": False, **options})


def listed() -> list[sa.Column[Any]]:
    return [
        column("position", INTEGER, primary_key=True),
        column("id", unique=True),
        column("name"),
        column("created_at", sa.DateTime),
    ]


def blob(name: str) -> sa.Column[Any]:
    return column(name, sa.String, sa.ForeignKey("lbfnn_blobs.id"), index=True)


def upgrade() -> None:
    create_datasets()
    create_jobs()
    create_models()
    create_access()


def create_datasets() -> None:
    op.create_table(
        "lbfnn_blobs",
        column("id", primary_key=True),
        column("size", INTEGER),
        column("created_at", sa.DateTime),
    )
    op.create_table(
        "lbfnn_chunks",
        column("blob", primary_key=True),
        column("number", INTEGER, primary_key=True),
        column("data", sa.LargeBinary),
    )
    if op.get_context().dialect.name == "postgresql":  # its compression is slower than the disk
        op.execute("ALTER TABLE lbfnn_chunks ALTER COLUMN data SET STORAGE EXTERNAL")
    op.create_table(
        "lbfnn_datasets",
        *listed(),
        column("summary", sa.JSON),
        column("overrides", sa.JSON),
        column("revision", INTEGER),
    )
    op.create_table(
        "lbfnn_parts",
        column("dataset", sa.String, sa.ForeignKey("lbfnn_datasets.id"), primary_key=True),
        column("number", INTEGER, primary_key=True),
        column("rows", INTEGER),
        column("overrides", sa.JSON),
        blob("original"),
        blob("parquet"),
    )


def create_jobs() -> None:
    op.create_table(
        "lbfnn_jobs",
        *listed(),
        column("dataset", index=True),
        column("training", sa.JSON),
        column("summary", sa.JSON, nullable=True),
        column("parts", INTEGER),
        column("status", index=True),
        column("progress", sa.Double),
        column("stage"),
        column("model", nullable=True),
        column("error", sa.JSON, nullable=True),
        column("attempt", INTEGER),
        column("crashes", INTEGER),
        column("started_at", sa.DateTime, nullable=True),
        column("finished_at", sa.DateTime, nullable=True),
    )
    op.create_table("lbfnn_workers", column("id", primary_key=True), column("seen_at", sa.DateTime))


def create_models() -> None:
    op.create_table(
        "lbfnn_models",
        *listed(),
        column("version", INTEGER),
        column("description", sa.JSON),
        blob("blob"),
        column("dataset", nullable=True),
        column("job", nullable=True, unique=True),
        sa.UniqueConstraint("name", "version"),
    )
    op.create_table(
        "lbfnn_aliases",
        column("name", primary_key=True),
        column("alias", primary_key=True),
        column("model", sa.String, sa.ForeignKey("lbfnn_models.id"), index=True),
    )
    op.create_table("lbfnn_counters", column("name", primary_key=True), column("value", INTEGER))


def create_access() -> None:
    op.create_table(
        "lbfnn_keys",
        *listed(),
        column("digest", unique=True),
        column("scope"),
        column("revoked_at", sa.DateTime, nullable=True),
    )
    op.create_table(
        "lbfnn_receipts",
        column("key", primary_key=True),
        column("fingerprint"),
        column("answer", sa.JSON),
        column("created_at", sa.DateTime, index=True),
    )
