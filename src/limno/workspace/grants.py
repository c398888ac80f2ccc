"""Granting and revoking privileges, and handing things over."""

from collections.abc import Sequence

import sqlalchemy as sa

from limno.errors import InvalidInput, PermissionDenied, suggest
from limno.spec.fields import Names
from limno.spec.names import KINDS
from limno.workspace import entries as stored
from limno.workspace.access import GRANTABLE, Privilege, grants
from limno.workspace.entries import Entry, entries
from limno.workspace.principals import load, named, principals
from limno.workspace.resource import Record, Resource, operation


class Grant(Record):
    principal: str
    privilege: Privilege
    on: str  # the full name of what it was granted on, which for an inherited grant lies higher up
    kind: str  # catalog, schema or table


class Grants(Resource):
    """`on` is the name or id of a catalog, schema, table or view."""

    @operation
    def list(self, on: str, *, principal: str | None = None, inherited: bool = False) -> Sequence[Grant]:
        """Managers see everyone's grants, and others their own. `inherited` adds those from above and from groups."""
        access = self.lake.access()
        entry = access.get(on, None)
        levels = [entry.id, entry.schema_id, entry.catalog_id] if inherited else [entry.id]
        query = (
            sa.select(principals.c.name, grants.c.privilege, entries.c.full_name)
            .select_from(grants.join(principals).join(entries, entries.c.id == grants.c.entry_id))
            .where(grants.c.entry_id.in_(levels))
            .order_by(principals.c.name, grants.c.privilege, entries.c.full_name)
        )
        if principal:
            holder = load(self.store, named(self.store, principal).id)
            query = query.where(grants.c.principal_id.in_(holder.ids if inherited else [holder.id]))
        if not access.allows(entry, Privilege.MANAGE):
            query = query.where(grants.c.principal_id.in_(self.principal.ids))
        return [
            Grant(principal=name, privilege=privilege, on=level, kind=KINDS[level.count(".") + 1])
            for name, privilege, level in self.store.rows(query)
            if privilege in GRANTABLE[entry.depth]
        ]

    @operation
    def grant(self, privileges: Names, on: str, to: str) -> None:
        with self.store.writing():
            entry, holder = self._target(on, to)
            wanted = {_privilege(text, entry) for text in privileges}
            self.store.write(grants.delete().filter_by(**holder).where(grants.c.privilege.in_(wanted)))
            self.store.write(grants.insert(), [{**holder, "privilege": privilege} for privilege in wanted])

    @operation
    def revoke(self, privileges: Names, on: str, principal: str) -> None:
        """Revoking ALL_PRIVILEGES takes every grant that the principal has on that very object."""
        entry, holder = self._target(on, principal)
        unwanted = {_privilege(text, entry) for text in privileges}
        which = sa.true() if Privilege.ALL_PRIVILEGES in unwanted else grants.c.privilege.in_(unwanted)
        self.store.write(grants.delete().filter_by(**holder).where(which))

    @operation
    def set_owner(self, on: str, owner: str) -> None:
        entry, holder = self._target(on, owner)
        # A view reads with its owner's privileges, so handing one to someone else would borrow theirs.
        if entry.definition and holder["principal_id"] not in self.principal.ids and not self.principal.is_admin:
            raise PermissionDenied("You may give a view only to yourself or one of your groups. Ask an admin.", "owner")
        stored.change(self.store, entry, owner_id=holder["principal_id"])

    def _target(self, on: str, principal: str) -> tuple[Entry, dict[str, object]]:
        entry = self.lake.access().get(on, None, Privilege.MANAGE)
        return entry, {"entry_id": entry.id, "principal_id": named(self.store, principal).id}


def _privilege(text: str, entry: Entry) -> Privilege:
    spelling = "_".join(text.upper().split())
    if spelling not in GRANTABLE[entry.depth]:
        choices = sorted(GRANTABLE[entry.depth])
        hint = f"Choices: {', '.join(choices)}." if spelling in set(Privilege) else suggest(spelling, map(str, choices))
        raise InvalidInput(f"{text!r} is not a privilege on a {KINDS[entry.depth]}. {hint}", "privileges")
    return Privilege(spelling)
