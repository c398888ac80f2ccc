"""Routing rules: who hears of the incidents of a catalog, a schema, a table, or everything."""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from limno.errors import InvalidInput, NotFound
from limno.spec.incidents import PagingSeverity
from limno.workspace import entries as stored
from limno.workspace.access import Privilege
from limno.workspace.entries import Entry, entries
from limno.workspace.incident_rows import IS_OPEN
from limno.workspace.principals import principals
from limno.workspace.recipients import Directory, Recipient, mail_warnings
from limno.workspace.resource import Record, Resource, operation
from limno.workspace.store import Store, metadata

EVERYTHING = "*"

routes = sa.Table(
    "routes",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("entry_id", sa.String, sa.ForeignKey("entries.id", ondelete="CASCADE"), unique=True),  # null: everything
    sa.Column("owner_id", sa.Integer, sa.ForeignKey("principals.id"), nullable=False),
    sa.Column("recipients", sa.JSON, nullable=False),
    sa.Column("severity", sa.String, nullable=False),
)


class Route(Record):
    scope: str
    notify: tuple[str, ...]  # the recipients' names
    recipients: tuple[Recipient, ...]
    severity: PagingSeverity  # the least that is sent
    owner: str  # messages hold only what this user may see
    warnings: tuple[str, ...] = ()  # given when it is set


class Routes(Resource):
    """A scope has one rule, and every rule that covers a table applies. Each call needs MANAGE on the scope."""

    @operation
    def set(
        self, scope: str, notify: Sequence[str], *, severity: PagingSeverity = "medium", dry_run: bool = False
    ) -> Route:
        """Make or replace a rule. Its recipients also hear of incidents that are open already."""
        from limno.workspace.incident_messages import announce  # which reads the rules

        entry, recipients = self._scope(scope), Directory(self.store).named(notify)
        if not recipients:
            raise InvalidInput("Name a destination, a user or an email address to notify.", "notify")
        values = {"owner_id": self.principal.id, "recipients": [each.key for each in recipients], "severity": severity}
        if not dry_run:
            with self.store.writing():
                self.store.put(routes, {"entry_id": entry and entry.id}, **values)
                announce(self.store, IS_OPEN)
        route = _route(entry, recipients, severity, self.principal.name)
        return route.model_copy(update={"warnings": mail_warnings(self.lake.workspace.home, recipients)})

    @operation
    def get(self, scope: str) -> Route:
        entry = self._scope(scope)
        if found := self._where(routes.c.entry_id == (entry and entry.id)):
            return found[0]
        raise NotFound(f"No rule routes the incidents of {scope!r}. `limno incident route` makes one.")

    @operation
    def list(self) -> Sequence[Route]:
        return self._where(sa.true())

    @operation
    def delete(self, scope: str) -> None:
        self.get(scope)
        entry = self._scope(scope)
        self.store.write(routes.delete().filter_by(entry_id=entry and entry.id))

    def _scope(self, scope: str) -> Entry | None:
        if scope == EVERYTHING:
            self.lake.require_admin("route every incident")
            return None
        return self.lake.access().get(scope.removesuffix(".*"), None, Privilege.MANAGE, field="scope")

    def _where(self, condition: sa.ColumnElement[bool]) -> Sequence[Route]:
        access, directory, found = self.lake.access(), Directory(self.store), []
        scopes = {each.id: each for each in stored.where(self.store, entries.c.id.in_(sa.select(routes.c.entry_id)))}
        for row in self.store.rows(sa.select(routes, principals.c.name).join(principals).where(condition)):
            entry = scopes.get(row.entry_id)
            if access.allows(entry, Privilege.MANAGE) if entry else access.is_admin:
                found.append(_route(entry, directory.with_keys(row.recipients), row.severity, row.name))
        return sorted(found, key=lambda route: route.scope)


def covers(rule: Any, entry: Entry | None) -> bool:
    return rule.entry_id is None or bool(entry and rule.entry_id in (entry.id, entry.schema_id, entry.catalog_id))


def recipients_of(store: Store, entry_id: str) -> list[Recipient]:
    """Return whom the rule of exactly this catalog, schema or table notifies, without checking privileges."""
    row = store.row(routes.select().filter_by(entry_id=entry_id))
    return Directory(store).with_keys(row.recipients) if row else []


def _route(entry: Entry | None, recipients: Sequence[Recipient], severity: PagingSeverity, owner: str) -> Route:
    scope, names = entry.full_name if entry else EVERYTHING, tuple(each.name for each in recipients)
    return Route(scope=scope, notify=names, recipients=tuple(recipients), severity=severity, owner=owner)
