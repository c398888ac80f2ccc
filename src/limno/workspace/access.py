"""Who may do what to a catalog, schema or table. Grants reach down; owners hold everything on what they own."""

import re
from bisect import bisect
from collections import defaultdict
from enum import StrEnum
from functools import cached_property

import sqlalchemy as sa

from limno.errors import NotFound, PermissionDenied, suggest
from limno.spec.names import CATALOG, KINDS, SCHEMA, TABLE, full_name, parent_of
from limno.workspace import entries as stored
from limno.workspace.discovery import discover
from limno.workspace.entries import Entry, entries
from limno.workspace.principals import Principal
from limno.workspace.store import Store, metadata

grants = sa.Table(
    "grants",
    metadata,
    sa.Column("principal_id", sa.Integer, sa.ForeignKey("principals.id", ondelete="CASCADE"), primary_key=True),
    sa.Column("entry_id", sa.String, sa.ForeignKey("entries.id", ondelete="CASCADE"), primary_key=True, index=True),
    sa.Column("privilege", sa.String, primary_key=True),
)


class Privilege(StrEnum):
    USE_CATALOG = "USE_CATALOG"
    USE_SCHEMA = "USE_SCHEMA"
    SELECT = "SELECT"
    MODIFY = "MODIFY"
    MANAGE = "MANAGE"
    BROWSE = "BROWSE"
    CREATE_SCHEMA = "CREATE_SCHEMA"
    CREATE_TABLE = "CREATE_TABLE"
    ALL_PRIVILEGES = "ALL_PRIVILEGES"


TO_READ = (Privilege.SELECT, Privilege.MANAGE)  # either shows what Limno knows about a table

_NAMES_TO_COMPARE = 100  # on each side of a misspelt one
_ON_TABLES = {Privilege.SELECT, Privilege.MODIFY, Privilege.MANAGE}
_OWN = {
    CATALOG: {Privilege.USE_CATALOG, Privilege.CREATE_SCHEMA, Privilege.MANAGE},
    SCHEMA: {Privilege.USE_SCHEMA, Privilege.CREATE_TABLE, Privilege.MANAGE},
    TABLE: _ON_TABLES,
}
GRANTABLE = {
    CATALOG: set(Privilege),
    SCHEMA: _OWN[SCHEMA] | _ON_TABLES | {Privilege.ALL_PRIVILEGES},
    TABLE: _ON_TABLES | {Privilege.ALL_PRIVILEGES},
}


class Access:
    """One principal's privileges, read once. Make a new one for each operation."""

    def __init__(self, store: Store, principal: Principal) -> None:
        self._store = store
        self._principal = principal
        self.is_admin = principal.is_admin

    def get(self, name: str, depth: int | None, *any_of: Privilege, field: str | None = None) -> Entry:
        """Return the entry with this name or id, if the principal holds one of the privileges (with none: may see it).

        Whether a name exists is told only to those who may use what would hold it.
        """
        if re.fullmatch(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", name):
            entry = self._with_id(name, depth, field)
        else:
            name = full_name(name, depth, field)
            entry = stored.find(self._store, name) or self._find_again(name, field)
        self.require(entry, *any_of, field=field)
        return entry

    def require(self, entry: Entry, *any_of: Privilege, field: str | None = None) -> None:
        if lack := self._lack(entry, any_of):
            raise PermissionDenied(
                f"User {self._principal.name} does not have {lack}. Its owner or an admin can grant that.", field
            )

    def allows(self, entry: Entry, *any_of: Privilege) -> bool:
        return not self._lack(entry, any_of)

    def held(self, entry: Entry) -> set[Privilege]:
        """Return the privileges held on the entry or above it, whether or not the USE privileges put them in reach."""
        if self.is_admin:
            return set(Privilege)
        owned = _OWN[entry.depth] if entry.owner_id in self._principal.ids else set()
        return owned.union(*(self._direct.get(key, ()) for key in (entry.id, entry.schema_id, entry.catalog_id)))

    def visible(self, parent: Entry | None) -> list[Entry]:
        """Return what the principal may see directly inside a catalog or schema, or else the catalogs."""
        if parent:
            discover(self._store, parent)
        return [child for child in stored.children(self._store, parent) if self.allows(child)]

    @cached_property
    def _direct(self) -> dict[str | None, set[Privilege]]:
        direct: dict[str | None, set[Privilege]] = defaultdict(set)
        granted = sa.select(entries.c.id, entries.c.full_name, grants.c.privilege).join(grants)
        for row in self._store.rows(granted.where(grants.c.principal_id.in_(self._principal.ids))):
            everything = GRANTABLE[row.full_name.count(".") + 1] - {Privilege.MANAGE}
            direct[row.id] |= everything if row.privilege == Privilege.ALL_PRIVILEGES else {Privilege(row.privilege)}
        for owned in stored.where(
            self._store, entries.c.owner_id.in_(self._principal.ids), entries.c.schema_id.is_(None)
        ):
            direct[owned.id] |= _OWN[owned.depth]
        return direct

    def _lack(self, entry: Entry, any_of: tuple[Privilege, ...]) -> str | None:
        """Name the first privilege that is missing, from the catalog down."""
        if self.is_admin:
            return None
        held, parts = self.held(entry), entry.full_name.split(".")
        if not any_of and Privilege.BROWSE in held:
            return None
        wanted = any_of or tuple(sorted(_OWN[entry.depth], key=list(Privilege).index))
        manages_catalog = Privilege.MANAGE in wanted and Privilege.MANAGE in self._direct[entry.catalog_id or entry.id]
        if Privilege.USE_CATALOG not in held and not (manages_catalog and entry.depth == CATALOG):
            return f"USE_CATALOG on the catalog '{parts[0]}'"
        if entry.depth >= SCHEMA and Privilege.USE_SCHEMA not in held and not manages_catalog:
            return f"USE_SCHEMA on the schema '{parts[0]}.{parts[1]}'"
        return None if held.intersection(wanted) else f"{wanted[0]} on the {KINDS[entry.depth]} '{entry.full_name}'"

    def _with_id(self, entry_id: str, depth: int | None, field: str | None) -> Entry:
        found = stored.where(self._store, entries.c.id == entry_id)
        if not found or depth not in (None, found[0].depth):
            raise _not_found(depth or TABLE, f"with id {entry_id}", "", field)
        if not self.allows(found[0]):  # the usual refusal would give its name away
            advice = "Its owner or an admin can grant that."
            raise PermissionDenied(f"User {self._principal.name} does not have access to {entry_id}. {advice}", field)
        return found[0]

    def _find_again(self, name: str, field: str | None) -> Entry:
        parent = self.get(parent_of(name), None, field=field) if "." in name else None
        siblings = sorted(entry.full_name for entry in self.visible(parent))  # this also finds a folder's new tables
        if entry := stored.find(self._store, name):
            return entry
        depth, place = name.count(".") + 1, bisect(siblings, name)
        nearby = siblings[max(0, place - _NAMES_TO_COMPARE) : place + _NAMES_TO_COMPARE]
        raise _not_found(depth, f"'{name}'", suggest(name, nearby, f"{KINDS[depth].title()}s"), field)


def _not_found(depth: int, which: str, hint: str, field: str | None) -> NotFound:
    error = NotFound(f"{KINDS[depth].title()} {which} does not exist. {hint}".strip(), field)
    error.code = f"{KINDS[depth].upper()}_DOES_NOT_EXIST"
    return error
