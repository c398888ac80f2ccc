import sqlalchemy as sa
from alembic.operations import Operations


def upgrade(op: Operations) -> None:
    op.create_table(
        "refreshes",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        sa.Column(
            "table_id", sa.String, sa.ForeignKey("monitors.table_id", ondelete="CASCADE"), nullable=False, index=True
        ),
        sa.Column("state", sa.String, nullable=False, index=True),
        sa.Column("trigger", sa.String, nullable=False),
        sa.Column("full", sa.Boolean, nullable=False),
        sa.Column("purge", sa.Boolean, nullable=False),
        sa.Column("attempts", sa.Integer, nullable=False),
        sa.Column("runner", sa.String, index=True),
        sa.Column("heard_at", sa.DateTime),
        sa.Column("queued_at", sa.DateTime, nullable=False),
        sa.Column("started_at", sa.DateTime),
        sa.Column("ended_at", sa.DateTime),
        sa.Column("step", sa.String),
        sa.Column("progress", sa.Float, nullable=False),
        sa.Column("message", sa.String),
        sa.Column("seconds", sa.Float),
        sa.Column("windows", sa.BigInteger),
        sa.Column("rows_read", sa.BigInteger),
        sa.Column("bytes_read", sa.BigInteger),
        sa.Column("source_version", sa.BigInteger),
        sa.Column("memory", sa.String),
        sa.Column("executor", sa.String),
        sqlite_autoincrement=True,
    )
