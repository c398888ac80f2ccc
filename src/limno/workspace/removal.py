"""Taking things out of the catalog. Their grants and monitors go with them; files are never touched."""

import sqlalchemy as sa

from limno.errors import InvalidState
from limno.spec.names import KINDS
from limno.workspace import entries as stored
from limno.workspace.entries import Entry, entries
from limno.workspace.store import Store
from limno.workspace.system import refuse_system


def remove(store: Store, entry: Entry, *, force: bool = False) -> None:
    refuse_system(entry.full_name)
    with store.writing():
        if not force and stored.children(store, entry):
            raise InvalidState(f"The {KINDS[entry.depth]} '{entry.full_name}' is not empty. Empty it, or use --force.")
        within = sa.or_(entries.c.id == entry.id, entries.c.catalog_id == entry.id, entries.c.schema_id == entry.id)
        try:
            # Monitored tables go first, since a monitor holds on to the tables that it writes.
            store.write(
                entries.delete().where(within, entries.c.schema_id.is_not(None), entries.c.written_for.is_(None))
            )
            store.write(entries.delete().where(within))
        except sa.exc.IntegrityError:
            raise InvalidState(f"A monitor or endpoint still writes to '{entry.full_name}'. Delete it first.") from None
        if entry.schema_id and entry.location and (schema := stored.with_id(store, entry.schema_id)).folder:
            stored.change(store, schema, ignored=sorted({*schema.ignored, entry.location}))
