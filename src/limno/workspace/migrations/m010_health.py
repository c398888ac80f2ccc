import sqlalchemy as sa
from alembic.operations import Operations


def upgrade(op: Operations) -> None:
    op.create_table(
        "health_schemas",
        sa.Column("schema_id", sa.String, sa.ForeignKey("entries.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("enabled_at", sa.DateTime, nullable=False),
    )
    op.create_table(
        "health_tables",
        sa.Column("table_id", sa.String, sa.ForeignKey("entries.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("options", sa.JSON, nullable=False),
        sa.Column("dismissals", sa.JSON, nullable=False),
        sa.Column("status", sa.String),
        sa.Column("status_since", sa.DateTime),
        sa.Column("scanned_at", sa.DateTime),
        sa.Column("next_check", sa.DateTime),
        sa.Column("log_mark", sa.JSON),
        sa.Column("job", sa.JSON),
        sa.Column("report", sa.String),
    )
    op.create_table(
        "health_trails",
        sa.Column("table_id", sa.String, sa.ForeignKey("entries.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("trail", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "lineage_runs",
        sa.Column("job", sa.String, primary_key=True),
        sa.Column("run_id", sa.String, primary_key=True),
        sa.Column("namespace", sa.String, nullable=False),
        sa.Column("name", sa.String, nullable=False),
        sa.Column("state", sa.String),
        sa.Column("url", sa.String),
        sa.Column("event_time", sa.DateTime, nullable=False),
    )
    op.create_table(
        "lineage_datasets",
        sa.Column("job", sa.String, primary_key=True),
        sa.Column("dataset", sa.String, primary_key=True),
        sa.Column("is_output", sa.Boolean, primary_key=True),
        sa.Column("aliases", sa.JSON, nullable=False),
        sa.Column("seen_at", sa.DateTime, nullable=False),
    )
