"""Catalogs that mirror the Delta tables of a Unity Catalog."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, timedelta

import sqlalchemy as sa

from limno.errors import InvalidState, LimnoError, NotFound
from limno.spec.attachment import AttachmentSpec
from limno.spec.names import CATALOG, full_name
from limno.workspace import entries as stored
from limno.workspace.entries import Entry, entries
from limno.workspace.mirroring import Listing, Mirrored, Status, mirror
from limno.workspace.resource import Record, Resource, operation
from limno.workspace.store import Store, Time, metadata, now
from limno.workspace.system import refuse_system

SYNC_EVERY = timedelta(minutes=10)

attachments = sa.Table(
    "attachments",
    metadata,
    sa.Column("catalog_id", sa.String, sa.ForeignKey("entries.id", ondelete="CASCADE"), primary_key=True),
    sa.Column("settings", sa.JSON, nullable=False),
    sa.Column("tried_at", Time, nullable=False),
    sa.Column("synced_at", Time),
    sa.Column("error", sa.String),
)


class Attachment(Record):
    catalog: str
    url: str
    source: str
    schemas: Sequence[str]
    own_credentials: bool
    synced_at: datetime | None
    error: str | None  # of the latest try


class Attachments(Resource):
    @operation
    def attach(
        self,
        catalog: str,
        url: str,
        *,
        token: str | None = None,
        source: str | None = None,
        schemas: Sequence[str] = (),
        storage_options: dict[str, str] | None = None,
        own_credentials: bool = False,
    ) -> Sequence[Mirrored]:
        """Mirror the catalog `source`, by default of the same name, now and later. A second call replaces the first."""
        self.lake.require_admin("attach catalogs")
        refuse_system(name := full_name(catalog, CATALOG))
        given = {"url": url, "token": token, "source": source or name, "schemas": schemas}
        spec = AttachmentSpec.parse(
            given | {"storage_options": storage_options or {}, "own_credentials": own_credentials}
        )
        listing = _read(spec)
        with self.store.writing():
            entry = stored.find(self.store, name) or stored.add(self.store, None, name, self.principal.id)
            values = {"settings": spec.model_dump(mode="json"), "tried_at": now(), "synced_at": now()}
            self.store.put(attachments, {"catalog_id": entry.id}, **values)
            return mirror(self.store, entry, listing)

    @operation
    def sync(self, catalog: str) -> Sequence[Mirrored]:
        """Bring the mirror up to date now. The scheduler does so every ten minutes."""
        return _sync(self.store, self._attached(catalog))

    @operation
    def list(self) -> Sequence[Attachment]:
        self.lake.require_admin("see attached catalogs")
        found = sa.select(attachments, entries.c.full_name.label("catalog")).join(entries).order_by("catalog")
        return [Attachment(**row._asdict(), **row.settings) for row in self.store.rows(found)]

    @operation
    def detach(self, catalog: str, *, force: bool = False) -> None:
        """Forget the token and the mirrored tables. The catalog's other tables stay, metric tables among them."""
        entry = self._attached(catalog)
        with self.store.writing():
            tables = mirror(self.store, entry, Listing(), force=force)
            if kept := [each.table for each in tables if each.status is Status.GONE]:
                raise InvalidState(f"'{kept[0]}' has a monitor, grants or health options. To lose those, use --force.")
            self.store.write(attachments.delete().filter_by(catalog_id=entry.id))

    def _attached(self, catalog: str) -> Entry:
        self.lake.require_admin("change attached catalogs")
        entry = self.lake.access().get(catalog, CATALOG)
        if not self.store.row(attachments.select().filter_by(catalog_id=entry.id)):
            raise NotFound(f"The catalog '{entry.full_name}' is not attached. Use `limno catalog attach` first.")
        return entry


def sync_due(store: Store) -> int:
    """Sync each catalog whose time has come, unless another process does. A failure is kept on its attachment."""
    due, synced = attachments.c.tried_at <= now() - SYNC_EVERY, 0
    for catalog in stored.where(store, entries.c.id.in_(sa.select(attachments.c.catalog_id).where(due))):
        if store.write(attachments.update().where(due).filter_by(catalog_id=catalog.id).values(tried_at=now())):
            with suppress(LimnoError):
                _sync(store, catalog)
                synced += 1
    return synced


def _sync(store: Store, catalog: Entry) -> Sequence[Mirrored]:
    ours = attachments.c.catalog_id == catalog.id
    current = sa.select(attachments.c.settings).where(ours)
    if not (row := store.row(current)):
        return []
    try:
        listing = _read(AttachmentSpec.parse(row.settings))
    except LimnoError as error:
        store.write(attachments.update().where(ours).values(tried_at=now(), error=str(error)))
        raise
    with store.writing():
        if store.row(current) != row:  # attached anew or detached meanwhile
            return []
        store.write(attachments.update().where(ours).values(tried_at=now(), synced_at=now(), error=None))
        return mirror(store, catalog, listing)


def _read(spec: AttachmentSpec) -> Listing:
    from limno.workspace.unity_listing import read_listing

    return read_listing(spec)
