"""How far each monitor that refreshes on commit has seen its table's log, or those under its view, and its labels'."""

from contextlib import suppress
from typing import Any

import sqlalchemy as sa

from limno.errors import LimnoError
from limno.lake.ahead import overlapping
from limno.workspace import entries as stored
from limno.workspace import queue
from limno.workspace.entries import Entry, entries
from limno.workspace.monitor_rows import monitors
from limno.workspace.queue import UNFINISHED, Trigger, refreshes
from limno.workspace.reads import view_reads
from limno.workspace.store import Store, metadata

commit_marks = sa.Table(
    "commit_marks",
    metadata,
    sa.Column("table_id", sa.String, sa.ForeignKey("monitors.table_id", ondelete="CASCADE"), primary_key=True),
    sa.Column("marks", sa.JSON, nullable=False),  # by table id: its version, then what tells that commit's file apart
)

# A monitor with an unfinished refresh is looked at afterwards, so a burst of commits makes one more refresh.
_WATCHING = (
    sa.select(
        monitors.c.table_id,
        monitors.c.source_version,
        commit_marks.c.marks,
        monitors.c.settings["labels"].as_string().label("labels"),
    )
    .select_from(monitors.outerjoin(commit_marks))
    .where(monitors.c.settings["refresh_on_commit"].as_boolean())
    .where(monitors.c.table_id.not_in(sa.select(refreshes.c.table_id).where(refreshes.c.state.in_(UNFINISHED))))
)


def queue_changed(store: Store) -> int:
    """Queue a refresh of each such monitor that has a new commit, and return how many. Each commit counts once."""
    watching = {row.table_id: row for row in store.rows(_WATCHING)}

    def look_at(table: Entry) -> bool:
        with suppress(LimnoError, OSError):  # a table that is out of reach has no new commit, and stops no other
            return _look_at(store, table, watching[table.id])
        return False

    tables = stored.where(store, entries.c.id.in_(watching))
    return sum(overlapping(look_at, tables, any("://" in (table.location or "") for table in tables)))


def _look_at(store: Store, table: Entry, monitor: Any) -> bool:
    old = monitor.marks or {}
    watched = [table, *(stored.where(store, entries.c.full_name == monitor.labels) if monitor.labels else ())]
    new = {each.id: _mark(each, old.get(each.id)) for entry in watched for each in _tables_under(store, entry)}
    if new == old:
        return False
    is_remade = table.id in old and new[table.id][0] <= old[table.id][0]
    is_elsewhere = any(mark != old.get(key) for key, mark in new.items() if key != table.id)
    is_needed = bool(table.definition) or is_elsewhere or is_remade or new[table.id][0] != monitor.source_version
    with store.writing():
        if store.row(_WATCHING.where(monitors.c.table_id == table.id)) != monitor:
            return False  # another process came first
        store.put(commit_marks, {"table_id": table.id}, marks=new)
        if is_needed:
            queue.add(store, table.id, Trigger.DATA_CHANGE)
    return is_needed


def _mark(table: Entry, old: list[int] | None) -> list[int]:
    from limno.lake.log import latest_version
    from limno.workspace.health.following import has_changed, mark_at

    return old if old and not has_changed(table.place, old) else list(mark_at(table.place, latest_version(table.place)))


def _tables_under(store: Store, entry: Entry) -> list[Entry]:
    found, last = {entry.id: entry}, [entry]
    while views := [each.id for each in last if each.definition]:
        names = sa.select(view_reads.c.table_name).where(view_reads.c.view_id.in_(views))
        last = stored.where(store, entries.c.full_name.in_(names), entries.c.id.not_in(found))
        found |= {each.id: each for each in last}
    return [each for each in found.values() if not each.definition]
