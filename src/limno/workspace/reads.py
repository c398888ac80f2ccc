"""Which tables each view and each query reads: the facts that lineage is built on."""

from collections.abc import Collection
from datetime import timedelta
from uuid import uuid4

import sqlalchemy as sa

from limno.workspace.entries import entries
from limno.workspace.store import Store, Time, metadata, now

KEEP_QUERIES = timedelta(days=90)

# By name, as the view's query has it, so that the link outlives a table that is removed and added again.
view_reads = sa.Table(
    "view_reads",
    metadata,
    sa.Column("view_id", sa.String, sa.ForeignKey("entries.id", ondelete="CASCADE"), primary_key=True),
    sa.Column("table_name", sa.String, primary_key=True, index=True),
)
# A query of a view also reads the tables under it.
query_reads = sa.Table(
    "query_reads",
    metadata,
    sa.Column("table_id", sa.String, sa.ForeignKey("entries.id", ondelete="CASCADE"), primary_key=True),
    sa.Column("query_id", sa.String, primary_key=True),
    sa.Column("principal_id", sa.Integer, sa.ForeignKey("principals.id", ondelete="SET NULL")),
    sa.Column("read_at", Time, nullable=False, index=True),
)


def record_view(store: Store, view_id: str, table_names: Collection[str]) -> None:
    store.write(view_reads.delete().filter_by(view_id=view_id))
    store.write(view_reads.insert(), [{"view_id": view_id, "table_name": name} for name in table_names])


def record_query(store: Store, principal_id: int, table_ids: Collection[str]) -> None:
    query = {"query_id": uuid4().hex, "principal_id": principal_id, "read_at": now()}
    with store.writing():
        store.write(query_reads.delete().where(query_reads.c.read_at < now() - KEEP_QUERIES))
        still_there = store.rows(sa.select(entries.c.id).where(entries.c.id.in_(table_ids)))
        store.write(query_reads.insert(), [query | {"table_id": row.id} for row in still_there])
