from datetime import UTC, datetime
from uuid import uuid4

import sqlalchemy as sa
from alembic.operations import Operations

_NAME = sa.String().with_variant(sa.String(collation="C"), "postgresql")  # sorts as in SQLite and Python


def upgrade(op: Operations) -> None:
    entries = op.create_table(
        "entries",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("full_name", _NAME, nullable=False, unique=True),
        sa.Column("catalog_id", sa.String, sa.ForeignKey("entries.id"), index=True),
        sa.Column("schema_id", sa.String, sa.ForeignKey("entries.id"), index=True),
        sa.Column("owner_id", sa.Integer, sa.ForeignKey("principals.id"), nullable=False, index=True),
        sa.Column("comment", sa.String),
        sa.Column("properties", sa.JSON, nullable=False),
        sa.Column("created_at", sa.DateTime, nullable=False),
        sa.Column("updated_at", sa.DateTime, nullable=False),
        sa.Column("location", sa.String, index=True),
        sa.Column("storage_options", sa.JSON, nullable=False),
        sa.Column("folder", sa.String),
        sa.Column("ignored", sa.JSON, nullable=False),
        sa.Column("table_type", sa.String),
        sa.Column("definition", sa.String),
        sa.Column("written_for", sa.String),
        sa.Column("visible_by", sa.String),
    )
    grants = op.create_table(
        "grants",
        sa.Column("principal_id", sa.Integer, sa.ForeignKey("principals.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("entry_id", sa.String, sa.ForeignKey("entries.id", ondelete="CASCADE"), primary_key=True, index=True),
        sa.Column("privilege", sa.String, primary_key=True),
    )
    main, now = str(uuid4()), datetime.now(UTC).replace(tzinfo=None)
    empty: dict[str, object] = {"properties": {}, "storage_options": {}, "ignored": []}
    op.execute(entries.insert().values(id=main, full_name="main", owner_id=1, created_at=now, updated_at=now, **empty))
    op.execute(grants.insert().values(principal_id=2, entry_id=main, privilege="USE_CATALOG"))
