import sqlalchemy as sa
from alembic.operations import Operations


def upgrade(op: Operations) -> None:
    op.create_table(
        "firings",
        sa.Column("kind", sa.String, primary_key=True),
        sa.Column("subject_id", sa.String, primary_key=True),
        sa.Column("subject_updated_at", sa.DateTime, nullable=False),
        sa.Column("schedule", sa.String),
        sa.Column("next_at", sa.DateTime),
    )
    op.create_table(
        "leases",
        sa.Column("name", sa.String, primary_key=True),
        sa.Column("holder", sa.String, nullable=False),
        sa.Column("heard_at", sa.DateTime, nullable=False),
    )
    op.create_table(
        "commit_marks",
        sa.Column("table_id", sa.String, sa.ForeignKey("monitors.table_id", ondelete="CASCADE"), primary_key=True),
        sa.Column("marks", sa.JSON, nullable=False),
    )
