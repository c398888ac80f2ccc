"""What health keeps in the database."""

import sqlalchemy as sa

from limno.workspace.entries import entries
from limno.workspace.store import Store, Time, metadata


def _entry_key(name: str) -> sa.Column[str]:
    return sa.Column(name, sa.String, sa.ForeignKey("entries.id", ondelete="CASCADE"), primary_key=True)


health_schemas = sa.Table(
    "health_schemas", metadata, _entry_key("schema_id"), sa.Column("enabled_at", Time, nullable=False)
)
IS_WATCHED = entries.c.schema_id.in_(sa.select(health_schemas.c.schema_id))  # of a table: health is on for its schema

health_tables = sa.Table(
    "health_tables",
    metadata,
    _entry_key("table_id"),
    sa.Column("options", sa.JSON, nullable=False, default={}),
    sa.Column("dismissals", sa.JSON, nullable=False, default=[]),
    # The rest is from the latest scan.
    sa.Column("status", sa.String),
    sa.Column("status_since", Time),
    sa.Column("scanned_at", Time),
    sa.Column("next_check", Time),
    sa.Column("log_mark", sa.JSON),  # how far the log was read
    sa.Column("job", sa.JSON),  # the latest job that a commit named
    sa.Column("report", sa.String),
)
health_trails = sa.Table(
    "health_trails", metadata, _entry_key("table_id"), sa.Column("trail", sa.LargeBinary, nullable=False)
)


def update_table(store: Store, table_id: str, **values: object) -> None:
    with store.writing():
        if not store.write(health_tables.update().filter_by(table_id=table_id).values(values)):
            store.write(health_tables.insert().values(table_id=table_id, **values))
