"""Making a catalog's mirrored tables match a listing. Tables that were added by hand are never touched."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

import sqlalchemy as sa

from limno.spec.names import parent_of
from limno.workspace import entries as stored
from limno.workspace.access import grants
from limno.workspace.entries import Entry, entries
from limno.workspace.health.state import health_tables
from limno.workspace.monitor_rows import monitors
from limno.workspace.removal import remove
from limno.workspace.resource import Record
from limno.workspace.store import Store, metadata

mirrored_tables = sa.Table(
    "mirrored_tables",
    metadata,
    sa.Column("table_id", sa.String, sa.ForeignKey("entries.id", ondelete="CASCADE"), primary_key=True),
)

_KEPT = "The catalog no longer lists it. It stays for its monitor, grants or health options, until you remove it."


class Status(StrEnum):
    ADDED = "added"
    UPDATED = "updated"
    UNCHANGED = "unchanged"
    REMOVED = "removed"
    GONE = "gone"
    SKIPPED = "skipped"


class Mirrored(Record):
    table: str
    status: Status
    note: str | None = None


@dataclass
class Listing:
    """Names here lack the catalog."""

    tables: dict[str, dict[str, Any]] = field(default_factory=dict, repr=False)  # values of `entries`
    comments: dict[str, str | None] = field(default_factory=dict)  # of schemas
    left_out: dict[str, str] = field(default_factory=dict)  # why; `schema.*` for one that could not be listed


def mirror(store: Store, catalog: Entry, listing: Listing, *, force: bool = False) -> list[Mirrored]:
    """Call this in a transaction. With `force`, a table that is no longer listed goes even if it is in use."""
    known = {entry.full_name: entry for entry in stored.where(store, entries.c.catalog_id == catalog.id)}
    ours = {row.table_id for row in store.rows(mirrored_tables.select())}
    prefix, rows = f"{catalog.full_name}.", []
    report: dict[str, tuple[Status, str | None]]
    report = {prefix + name: (Status.SKIPPED, why) for name, why in listing.left_out.items()}
    for short_name, values in listing.tables.items():
        name, old = prefix + short_name, known.get(prefix + short_name)
        if old is None:
            if (schema := parent_of(name)) not in known:
                comment = listing.comments[parent_of(short_name)]
                known[schema] = stored.add(store, catalog, schema, catalog.owner_id, comment=comment)
            rows.append(stored.new_row(known[schema], name, known[schema].owner_id) | values)
            report[name] = Status.ADDED, None
        elif old.id not in ours:
            report[name] = Status.SKIPPED, "A table that was added here has that name."
        elif any(getattr(old, key) != value for key, value in values.items()):
            store.write(entries.update().filter_by(id=old.id).values(values))
            report[name] = Status.UPDATED, None
        else:
            report[name] = Status.UNCHANGED, None
    store.write(entries.insert(), rows)
    store.write(mirrored_tables.insert(), [{"table_id": row["id"]} for row in rows])

    in_use = set() if force else _in_use(store)
    for name, entry in known.items():
        is_unlisted = name.removeprefix(prefix) not in listing.tables and f"{parent_of(name)}.*" not in report
        if entry.id in ours and is_unlisted:
            report[name] = (Status.GONE, _KEPT) if entry.id in in_use else (Status.REMOVED, None)
            if entry.id not in in_use:
                remove(store, entry)
    return [Mirrored(table=name, status=status, note=note) for name, (status, note) in sorted(report.items())]


def _in_use(store: Store) -> set[str]:
    """A table also drops out of a listing when the token loses a privilege, which must not cost anyone's settings."""
    tuned = {
        row.table_id for row in store.rows(sa.select(health_tables.c.table_id, health_tables.c.options)) if row.options
    }
    return tuned | {
        row[0] for row in store.rows(sa.union(sa.select(monitors.c.table_id), sa.select(grants.c.entry_id)))
    }
