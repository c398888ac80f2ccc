from typing import Any

import sqlalchemy as sa
from alembic.operations import Operations


def upgrade(op: Operations) -> None:
    op.create_table("saved_queries", *_shelf())
    op.create_table(
        "alerts",
        *_shelf(),
        sa.Column("outcome", sa.JSON),
        sa.Column("evaluated_at", sa.DateTime),
        sa.Column("triggered_at", sa.DateTime),
        sa.Column("due_at", sa.DateTime, index=True),
        sa.Column("told", sa.JSON, nullable=False),
    )


def _shelf() -> list[sa.Column[Any]]:
    return [
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("name", sa.String, nullable=False, index=True),
        sa.Column("owner_id", sa.Integer, sa.ForeignKey("principals.id"), nullable=False),
        sa.Column("settings", sa.JSON, nullable=False),
        sa.Column("created_at", sa.DateTime, nullable=False),
        sa.Column("updated_at", sa.DateTime, nullable=False),
        sa.Column("deleted_at", sa.DateTime),
    ]
