"""Catalogs: the first part of a name."""

from collections.abc import Sequence

from limno.spec.fields import Label
from limno.spec.names import CATALOG, full_name
from limno.workspace import entries as stored
from limno.workspace.access import Privilege
from limno.workspace.entries import Securable
from limno.workspace.removal import remove
from limno.workspace.resource import Resource, operation
from limno.workspace.system import refuse_system


class Catalog(Securable):
    pass


class Catalogs(Resource):
    @operation
    def get(self, name: str) -> Catalog:
        return Catalog(**self.lake.access().get(name, CATALOG).fields())

    @operation
    def list(self) -> Sequence[Catalog]:
        return [Catalog(**entry.fields()) for entry in self.lake.access().visible(None)]

    @operation
    def add(self, name: str, *, comment: Label | None = None, properties: dict[str, str] | None = None) -> Catalog:
        self.lake.require_admin("add catalogs")
        name = full_name(name, CATALOG)
        refuse_system(name)
        entry = stored.add(self.store, None, name, self.principal.id, comment=comment, properties=properties)
        return Catalog(**entry.fields())

    @operation
    def update(self, name: str, *, comment: Label | None = None, properties: dict[str, str] | None = None) -> Catalog:
        entry = self.lake.access().get(name, CATALOG, Privilege.MANAGE)
        return Catalog(**stored.change(self.store, entry, comment=comment, properties=properties).fields())

    @operation
    def remove(self, name: str, *, force: bool = False) -> None:
        remove(self.store, self.lake.access().get(name, CATALOG, Privilege.MANAGE), force=force)
