"""Views: named Spark SQL queries that read with their owner's privileges."""

from collections.abc import Sequence

from limno.errors import InvalidInput
from limno.spec.fields import Label
from limno.spec.names import SCHEMA, TABLE, full_name, parent_of
from limno.workspace import entries as stored
from limno.workspace.access import Privilege
from limno.workspace.entries import Entry
from limno.workspace.reads import record_view
from limno.workspace.removal import remove
from limno.workspace.resource import Resource, operation
from limno.workspace.system import refuse_system
from limno.workspace.tables import Table


class Views(Resource):
    @operation
    def get(self, name: str) -> Table:
        return Table(**self._view(name).fields())

    @operation
    def list(self, within: str | None = None) -> Sequence[Table]:
        return [table for table in self.lake.tables.list(within) if table.definition]

    @operation
    def create(self, name: str, query: str, *, comment: Label | None = None) -> Table:
        """Short table names in the query are looked up beside the view."""
        from limno.workspace.querying import check_view

        name = full_name(name, TABLE)
        refuse_system(name)
        tables = check_view(self.lake, name, query)
        with self.store.writing():
            if self.principal.is_admin:
                self.lake.schemas.ensure(parent_of(name))
            schema = self.lake.access().get(parent_of(name), SCHEMA, Privilege.CREATE_TABLE)
            view = stored.add(
                self.store, schema, name, self.principal.id, table_type="VIEW", definition=query, comment=comment
            )
            record_view(self.store, view.id, tables)
        return Table(**view.fields())

    @operation
    def update(self, name: str, query: str | None = None, *, comment: Label | None = None) -> Table:
        from limno.workspace.querying import check_view

        view = self._view(name, Privilege.MANAGE)
        if query is not None:
            check_view(self.lake, view.full_name, query)  # or else a manager could borrow the owner's privileges
            tables = check_view(self.lake.workspace.acting_as(view.owner_id), view.full_name, query)
        with self.store.writing():
            if query is not None:
                record_view(self.store, view.id, tables)
            return Table(**stored.change(self.store, view, definition=query, comment=comment).fields())

    @operation
    def delete(self, name: str) -> None:
        remove(self.store, self._view(name, Privilege.MANAGE))

    def _view(self, name: str, *any_of: Privilege) -> Entry:
        entry = self.lake.access().get(name, TABLE, *any_of)
        if not entry.definition:
            raise InvalidInput(f"'{entry.full_name}' is a table, not a view. Use `limno table`.")
        return entry
