import sqlalchemy as sa
from alembic.operations import Operations


def upgrade(op: Operations) -> None:
    op.create_table(
        "monitors",
        sa.Column("table_id", sa.String, sa.ForeignKey("entries.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("owner_id", sa.Integer, sa.ForeignKey("principals.id"), nullable=False),
        sa.Column("settings", sa.JSON, nullable=False),
        sa.Column("version", sa.Integer, nullable=False),
        sa.Column("profile_table_id", sa.String, sa.ForeignKey("entries.id"), nullable=False, index=True),
        sa.Column("drift_table_id", sa.String, sa.ForeignKey("entries.id"), nullable=False, index=True),
        sa.Column("created_at", sa.DateTime, nullable=False),
        sa.Column("updated_at", sa.DateTime, nullable=False),
        sa.Column("refreshed_at", sa.DateTime),
        sa.Column("source_version", sa.BigInteger),
        sa.Column("failure", sa.String),
    )
