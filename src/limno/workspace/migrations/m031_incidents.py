import sqlalchemy as sa
from alembic.operations import Operations


def upgrade(op: Operations) -> None:
    op.create_table(
        "routes",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("entry_id", sa.String, sa.ForeignKey("entries.id", ondelete="CASCADE"), unique=True),
        sa.Column("owner_id", sa.Integer, sa.ForeignKey("principals.id"), nullable=False),
        sa.Column("recipients", sa.JSON, nullable=False),
        sa.Column("severity", sa.String, nullable=False),
    )
    op.create_table(
        "incidents",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("subject", sa.String, nullable=False),
        sa.Column("opened_at", sa.DateTime, nullable=False),
        sa.Column("updated_at", sa.DateTime, nullable=False),
        sa.Column("resolved_at", sa.DateTime, index=True),
        sa.Column("resolution", sa.String),
        sa.Column("acknowledged_by", sa.String),
        sa.Column("muted_until", sa.DateTime),
        sa.Column("told", sa.JSON, nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "incident_problems",
        sa.Column("id", sa.Integer, primary_key=True),
        _incident_key(),
        sa.Column("source", sa.String, nullable=False),
        sa.Column("subject", sa.String, nullable=False, index=True),
        sa.Column("entry_id", sa.String),
        sa.Column("key", sa.String, nullable=False),
        sa.Column("signal", sa.JSON, nullable=False),
        sa.Column("since", sa.DateTime, nullable=False),
        sa.Column("cleared_at", sa.DateTime, index=True),
        sa.Column("is_dismissed", sa.Boolean, nullable=False),
    )
    op.create_table(
        "incident_events",
        sa.Column("id", sa.Integer, primary_key=True),
        _incident_key(),
        sa.Column("at", sa.DateTime, nullable=False),
        sa.Column("subject", sa.String),
        sa.Column("text", sa.String, nullable=False),
    )


def _incident_key() -> sa.Column[int]:
    key = sa.ForeignKey("incidents.id", ondelete="CASCADE")
    return sa.Column("incident_id", sa.Integer, key, nullable=False, index=True)
