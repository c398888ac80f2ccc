import sqlalchemy as sa
from alembic.operations import Operations


def upgrade(op: Operations) -> None:
    op.create_table(
        "destinations",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("name", sa.String, nullable=False, unique=True),
        sa.Column("settings", sa.JSON, nullable=False),
        sa.Column("created_at", sa.DateTime, nullable=False),
    )
    op.create_table(
        "outbox_lanes",
        sa.Column("name", sa.String, primary_key=True),
        sa.Column("destination_id", sa.String, sa.ForeignKey("destinations.id", ondelete="CASCADE")),
        sa.Column("turn", sa.Integer, nullable=False),
        sa.Column("free_at", sa.DateTime, nullable=False),
        sa.Column("failures", sa.Integer, nullable=False),
        sa.Column("error", sa.String),
        sa.Column("failing_since", sa.DateTime),
        sa.Column("sent_at", sa.DateTime),
        sa.Column("sender", sa.String),
    )
    op.create_table(
        "outbox",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("token", sa.String, nullable=False),
        sa.Column(
            "lane", sa.String, sa.ForeignKey("outbox_lanes.name", ondelete="CASCADE"), nullable=False, index=True
        ),
        sa.Column("address", sa.String),
        sa.Column("thread", sa.String, nullable=False),
        sa.Column("message", sa.JSON, nullable=False),
        sa.Column("state", sa.String, nullable=False, index=True),
        sa.Column("attempts", sa.Integer, nullable=False),
        sa.Column("error", sa.String),
        sa.Column("created_at", sa.DateTime, nullable=False),
        sa.Column("ended_at", sa.DateTime, index=True),
    )
