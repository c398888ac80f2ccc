"""Schemas: the second part of a name, with a folder to find tables in and a place to keep metric tables."""

from collections.abc import Sequence

from limno.spec.fields import Label
from limno.spec.locations import LocationText
from limno.spec.names import CATALOG, SCHEMA, full_name, parent_of
from limno.workspace import entries as stored
from limno.workspace.access import Privilege
from limno.workspace.discovery import add_found, tables_under
from limno.workspace.entries import Entry, Securable
from limno.workspace.removal import remove
from limno.workspace.resource import Resource, operation
from limno.workspace.system import refuse_system


class Schema(Securable):
    catalog_name: str
    catalog_id: str
    folder: str | None
    storage: str | None


class Schemas(Resource):
    @operation
    def get(self, name: str) -> Schema:
        return _record(self.lake.access().get(name, SCHEMA))

    @operation
    def list(self, catalog: str | None = None) -> Sequence[Schema]:
        access = self.lake.access()
        catalogs = [access.get(catalog, CATALOG)] if catalog else access.visible(None)
        return [_record(entry) for parent in catalogs for entry in access.visible(parent)]

    @operation
    def add(
        self,
        name: str,
        folder: LocationText | None = None,
        *,
        storage: LocationText | None = None,
        storage_options: dict[str, str] | None = None,
        comment: Label | None = None,
        properties: dict[str, str] | None = None,
    ) -> Schema:
        """Add a schema that holds every Delta table under `folder`, now and later. Metric tables go under `storage`."""
        name = full_name(name, SCHEMA)
        refuse_system(name)
        found = self._look_in(folder, storage, storage_options)
        values = {"folder": folder, "location": storage, "storage_options": storage_options}
        with self.store.writing():
            if self.principal.is_admin and not stored.find(self.store, parent_of(name)):
                self.lake.catalogs.add(parent_of(name))
            catalog = self.lake.access().get(parent_of(name), CATALOG, Privilege.CREATE_SCHEMA)
            entry = stored.add(
                self.store, catalog, name, self.principal.id, comment=comment, properties=properties, **values
            )
            add_found(self.store, entry, found)
        return _record(entry)

    @operation
    def update(
        self,
        name: str,
        folder: LocationText | None = None,
        *,
        storage: LocationText | None = None,
        storage_options: dict[str, str] | None = None,
        comment: Label | None = None,
        properties: dict[str, str] | None = None,
    ) -> Schema:
        """Change what is given. Tables that are already in the schema stay where they are."""
        entry = self.lake.access().get(name, SCHEMA, Privilege.MANAGE)
        refuse_system(entry.full_name)
        found = self._look_in(folder, storage, storage_options, entry)
        values = {"folder": folder, "location": storage, "storage_options": storage_options}
        with self.store.writing():
            if storage_options is not None:  # a rotated key reaches the tables that had the old one from here
                for table in stored.children(self.store, entry):
                    if _is_under(table, entry) and table.storage_options == entry.storage_options:
                        stored.change(self.store, table, storage_options=storage_options)
            entry = stored.change(self.store, entry, comment=comment, properties=properties, **values)
            add_found(self.store, entry, found)
        return _record(entry)

    @operation
    def remove(self, name: str, *, force: bool = False) -> None:
        remove(self.store, self.lake.access().get(name, SCHEMA, Privilege.MANAGE), force=force)

    def ensure(self, name: str) -> None:
        """Add the schema, and its catalog, where they are missing. For admins."""
        with self.store.writing():
            if not stored.find(self.store, name):
                self.add(name)

    def _look_in(
        self, folder: str | None, storage: str | None, options: dict[str, str] | None, old: Entry | None = None
    ) -> Sequence[str]:
        if folder or storage or options is not None:
            self.lake.require_admin("name storage locations", "storage")
        return tables_under(folder, old.storage_options if old and options is None else options or {}) if folder else ()


def _is_under(table: Entry, schema: Entry) -> bool:
    return f"{table.location}/".startswith(tuple(f"{root}/" for root in (schema.folder, schema.location) if root))


def _record(entry: Entry) -> Schema:
    return Schema(**entry.fields(), storage=entry.location)
