import sqlalchemy as sa
from alembic.operations import Operations


def upgrade(op: Operations) -> None:
    op.create_table(
        "attachments",
        sa.Column("catalog_id", sa.String, sa.ForeignKey("entries.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("settings", sa.JSON, nullable=False),
        sa.Column("tried_at", sa.DateTime, nullable=False),
        sa.Column("synced_at", sa.DateTime),
        sa.Column("error", sa.String),
    )
    op.create_table(
        "mirrored_tables",
        sa.Column("table_id", sa.String, sa.ForeignKey("entries.id", ondelete="CASCADE"), primary_key=True),
    )
