"""The whole catalog at a glance: one light row for everything that the caller may see, with its health."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, Any, Literal

import sqlalchemy as sa
from pydantic import Field

from limno.spec.health import Status
from limno.spec.names import KINDS, TABLE
from limno.spec.verdicts import worst
from limno.workspace import entries as stored
from limno.workspace.access import Privilege
from limno.workspace.discovery import discover
from limno.workspace.entries import Entry, entries
from limno.workspace.health import can_be_watched
from limno.workspace.health.reports import Report
from limno.workspace.health.state import health_schemas, health_tables
from limno.workspace.incident_rows import IS_ACTIVE, IS_OPEN, incidents, problems
from limno.workspace.monitor_rows import monitors
from limno.workspace.resource import Record, Resource, operation


class Glance(Record):
    id: str
    full_name: str
    kind: Literal["catalog", "schema", "table", "view", "output"]  # an output is a table that Limno writes
    comment: str | None
    # None where nothing watches it, or the caller may not know. A schema or catalog has the worst of its tables.
    health: Status | None
    is_monitored: bool = False
    refreshed_at: datetime | None = None
    is_failing: bool = False  # its monitor's latest refresh


class Overview(Resource):
    @operation
    def list(self, look_in: str | None = None) -> Sequence[Glance]:
        """Return catalogs, schemas and tables by name, after searching the folder of the schema `look_in`.

        A table with an open incident is unhealthy, whichever detector found it.
        """
        access = self.lake.access()
        if look_in:
            discover(self.store, access.get(look_in, None))
        visible = [entry for entry in stored.where(self.store) if access.allows(entry)]
        readable = [entry for entry in visible if entry.depth == TABLE and access.allows(entry, Privilege.SELECT)]
        refreshes = sa.select(monitors.c.table_id, monitors.c.refreshed_at, monitors.c.failure)
        monitored = {row.table_id: row for row in self.store.rows(refreshes)}
        statuses = self._statuses(readable, monitored)
        return [
            Glance(
                id=entry.id,
                full_name=entry.full_name,
                kind=_kind(entry),
                comment=entry.comment,
                health=worst(*statuses[entry.id]) if entry.id in statuses else None,
                **_refresh_facts(monitored.get(entry.id)) if entry.id in statuses else {},
            )
            for entry in visible
        ]

    @operation
    def reports(self, table_ids: Annotated[Sequence[str], Field(max_length=1000)]) -> Sequence[Report]:
        """Return the latest health report of those of these tables that are watched and that the caller may read."""
        access, tables = self.lake.access(), stored.where(self.store, entries.c.id.in_(table_ids), _is_watched())
        ids = [table.id for table in tables if access.allows(table, Privilege.SELECT)]
        query = sa.select(health_tables.c.report, health_tables.c.options).where(health_tables.c.table_id.in_(ids))
        rows = self.store.rows(query)
        return [Report.model_validate_json(row.report) for row in rows if row.report and not row.options.get("exclude")]

    def _statuses(self, tables: Sequence[Entry], monitored: dict[str, Any]) -> dict[str | None, set[Status]]:
        """Return all that is said of each table, and of the tables in each schema and catalog, by id."""
        watched = {row.schema_id for row in self.store.rows(health_schemas.select())}
        scans = sa.select(health_tables.c.table_id, health_tables.c.status, health_tables.c.options)
        scanned: dict[str, Any] = {
            key: None if options.get("exclude") else status or "Unknown"
            for key, status, options in self.store.rows(scans)
        }
        present = sa.select(problems.c.entry_id).join(incidents).where(IS_ACTIVE, IS_OPEN)
        broken = {row.entry_id for row in self.store.rows(present)}
        statuses: dict[str | None, set[Status]] = defaultdict(set)
        for table in tables:
            status: Status | None = None
            if table.id in broken:
                status = "Unhealthy"
            elif table.schema_id in watched and can_be_watched(table):
                status = scanned.get(table.id, "Unknown")
            if not status and (monitor := monitored.get(table.id)):
                status = "Healthy" if monitor.refreshed_at and not monitor.failure else "Unknown"
            for key in (table.id, table.schema_id, table.catalog_id) if status else ():
                statuses[key].add(status or "Unknown")
        return statuses


def _is_watched() -> sa.ColumnElement[bool]:
    return entries.c.schema_id.in_(sa.select(health_schemas.c.schema_id))


def _kind(entry: Entry) -> Any:
    if entry.depth < TABLE:
        return KINDS[entry.depth]
    return "view" if entry.definition else "table" if can_be_watched(entry) else "output"


def _refresh_facts(monitor: Any) -> dict[str, Any]:
    if not monitor:
        return {}
    return {"is_monitored": True, "refreshed_at": monitor.refreshed_at, "is_failing": bool(monitor.failure)}
