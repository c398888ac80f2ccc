"""The whole catalog at a glance: one light row for everything that the caller may see, with its health.

Every page of the explorer asks for it, so it builds nothing heavier than a tuple for each table.
"""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

import sqlalchemy as sa

from limno.spec.health import Status
from limno.spec.verdicts import worst
from limno.workspace import entries as stored
from limno.workspace.access import Privilege, grants
from limno.workspace.discovery import discover
from limno.workspace.entries import Entry, entries
from limno.workspace.health import can_be_watched
from limno.workspace.health.reports import Report, as_seen_by
from limno.workspace.health.state import IS_WATCHED, health_tables
from limno.workspace.incident_rows import IS_ACTIVE, IS_OPEN, incidents, problems
from limno.workspace.monitor_rows import monitors
from limno.workspace.resource import Resource

_IS_INCLUDED = health_tables.c.options["exclude"].as_boolean().is_not(True)
_IS_BROKEN = entries.c.id.in_(sa.select(problems.c.entry_id).join(incidents).where(IS_ACTIVE, IS_OPEN))
_MONITOR_STATUS = sa.case(
    (monitors.c.refreshed_at.is_not(None) & monitors.c.failure.is_(None), "Healthy"), else_="Unknown"
)


class Glance(NamedTuple):
    id: str
    full_name: str
    kind: str  # catalog, schema, table, view, or output for a table that Limno writes
    comment: str | None
    # None where nothing watches it, or the caller may not know. A schema or catalog has the worst of its tables.
    health: Status | None = None
    is_monitored: bool = False
    refreshed_at: datetime | None = None
    is_failing: bool = False  # its monitor's latest refresh


class Overview(Resource):
    def list(self, look_in: str | None = None) -> Sequence[Glance]:
        """Return catalogs and schemas and then tables, by name, after searching the folder of the schema `look_in`."""
        access = self.lake.access()
        if look_in:
            discover(self.store, access.get(look_in, None))
        statuses: dict[str | None, set[Status]] = defaultdict(set)
        tables = self._tables(statuses)
        healths = {key: worst(*known) for key, known in statuses.items()}
        above = [entry for entry in stored.where(self.store, entries.c.schema_id.is_(None)) if access.allows(entry)]
        return [
            *(Glance(each.id, each.full_name, _kind(each), each.comment, healths.get(each.id)) for each in above),
            *tables,
        ]

    def reports(self, table_ids: Sequence[str]) -> Sequence[Report]:
        """Return the latest health report of those of these tables that are watched and that the caller may read."""
        access, tables = self.lake.access(), stored.where(self.store, entries.c.id.in_(table_ids), IS_WATCHED)
        ids = [table.id for table in tables if access.allows(table, Privilege.SELECT)]
        query = sa.select(health_tables.c.report).where(health_tables.c.table_id.in_(ids), _IS_INCLUDED)
        reports = [Report.model_validate_json(row.report) for row in self.store.rows(query) if row.report]
        return as_seen_by(access, self.store, reports)

    def _tables(self, statuses: dict[str | None, set[Status]]) -> Sequence[Glance]:
        """Return the tables, and add their health to the `statuses` of their schemas and catalogs.

        A table with an open incident is unhealthy, whichever detector found it.
        """
        table = entries.c
        is_granted = table.id.in_(sa.select(grants.c.entry_id).where(grants.c.principal_id.in_(self.principal.ids)))
        # Tables that agree in these have the same kind and give the caller the same privileges.
        likeness = (
            table.schema_id,
            table.owner_id,
            table.table_type,
            table.written_for.is_(None),
            sa.case((is_granted, table.id)),
        )
        scanned = sa.case((IS_WATCHED & _IS_INCLUDED, sa.func.coalesce(health_tables.c.status, "Unknown")))
        profiled = sa.case((monitors.c.table_id.is_not(None), _MONITOR_STATUS))
        facts = (_IS_BROKEN, scanned, profiled, monitors.c.refreshed_at, monitors.c.failure)
        query = sa.select(table.id, table.full_name, table.comment, *facts, *likeness).where(
            table.schema_id.is_not(None)
        )
        joined = entries.outerjoin(health_tables).outerjoin(monitors, monitors.c.table_id == table.id)
        rows = self.store.rows(query.select_from(joined).order_by(table.full_name))
        likes = [row[-len(likeness) :] for row in rows]
        rules = self._rules({like: row[0] for like, row in zip(likes, rows, strict=True)})
        glances = []
        for (key, name, comment, is_broken, scan, profile, refreshed_at, failure, *_), like in zip(
            rows, likes, strict=True
        ):
            if like not in rules:
                continue
            sample, kind, may_read = rules[like]
            health: Any = "Unhealthy" if is_broken else (kind == "table" and scan) or profile
            if health and may_read:
                glances.append(Glance(key, name, kind, comment, health, bool(profile), refreshed_at, bool(failure)))
                statuses[sample.schema_id].add(health)
                statuses[sample.catalog_id].add(health)
            else:
                glances.append(Glance(key, name, kind, comment))
        return glances

    def _rules(self, samples: dict[Any, str]) -> dict[Any, tuple[Entry, str, bool]]:
        """Ask about one table of each likeness. Return, if it is visible, it, its kind and whether it may be read."""
        access, likeness_of = self.lake.access(), {table_id: like for like, table_id in samples.items()}
        is_sample = entries.c.id.in_(sa.bindparam("ids", list(likeness_of), literal_execute=True))  # any number of them
        return {
            likeness_of[entry.id]: (entry, _kind(entry), access.allows(entry, Privilege.SELECT))
            for entry in stored.where(self.store, is_sample)
            if access.allows(entry)
        }


def _kind(entry: Entry) -> str:
    if not entry.schema_id:
        return "schema" if entry.catalog_id else "catalog"
    return "view" if entry.definition else "table" if can_be_watched(entry) else "output"
