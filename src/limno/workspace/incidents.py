"""Incidents, and what people do about them. A reader sees the problems of the tables that they may read or manage."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from fnmatch import fnmatchcase
from typing import Any, Literal

from pydantic import PositiveInt

from limno.errors import InvalidInput, InvalidState, NotFound, PermissionDenied
from limno.spec.durations import parse_duration
from limno.spec.lineage import Impact
from limno.workspace import incident_messages
from limno.workspace.access import Privilege
from limno.workspace.incident_rows import IS_OPEN, Incident, Loaded, events, incidents, log, problems
from limno.workspace.incident_sources import HEALTH
from limno.workspace.incident_tracking import clear
from limno.workspace.lineage_graph import Graph
from limno.workspace.resource import Record, Resource, operation
from limno.workspace.store import now

LONGEST_MUTE = timedelta(days=366)


class Happening(Record):
    at: datetime
    text: str


class IncidentDetail(Incident):
    impact: Impact
    history: tuple[Happening, ...]


class Incidents(Resource):
    """Acting on an incident needs MANAGE on one of its tables; muting it, on all that are still broken."""

    @operation
    def list(
        self,
        within: str | None = None,
        *,
        state: Literal["open", "resolved", "all"] = "open",
        limit: PositiveInt = 1000,
    ) -> Sequence[Incident]:
        """Return the newest incidents that touch a catalog, a schema, a table, a pattern, or anything."""
        loaded = Loaded(self.store, *{"open": [IS_OPEN], "resolved": [~IS_OPEN], "all": []}[state])
        access, scope = self.lake.access(), within or "*"
        scope = scope.lower() if "*" in scope else access.get(scope, None).full_name.replace("[", "[[]")
        seen = filter(None, (loaded.seen_by(access, row) for row in loaded.rows))
        return [
            incident
            for incident in seen
            if any(fnmatchcase(f"{each.subject}.", f"{scope}.*") for each in incident.problems)
        ][:limit]

    @operation
    def get(self, incident_id: int) -> IncidentDetail:
        _, _, incident = self._load(incident_id)
        subjects = {None, *(problem.subject for problem in incident.problems)}
        rows = self.store.rows(events.select().filter_by(incident_id=incident_id).order_by(events.c.id))
        history = tuple(Happening(at=row.at, text=row.text) for row in rows if row.subject in subjects)
        impact = Graph(self.store, now()).impact(incident.subject).model_copy(update={"unhealthy_upstream": ()})
        return IncidentDetail(**dict(incident), impact=impact, history=history)

    @operation
    def acknowledge(self, incident_id: int) -> IncidentDetail:
        """Say that you are on it. Pagers stop, and only its recovery is still sent."""
        with self.store.writing():
            row, _ = self._managed(incident_id)
            log(self.store, row.id, f"Acknowledged by {self.principal.name}.", acknowledged_by=self.principal.name)
            incident_messages.acknowledge(self.store, row)
        return self.get(incident_id)

    @operation
    def mute(self, incident_id: int, duration: str = "1d") -> IncidentDetail:
        """Send nothing about it for a while, even if it recovers and comes back."""
        if not timedelta() < (length := parse_duration(duration, "duration")) <= LONGEST_MUTE:
            raise InvalidInput("A mute lasts from a second to a year. Write one like 4h or 7d.", "duration")
        with self.store.writing():
            row, _ = self._managed(incident_id, wholly=True)
            log(self.store, row.id, f"Muted for {duration} by {self.principal.name}.", muted_until=now() + length)
        return self.get(incident_id)

    @operation
    def unmute(self, incident_id: int) -> IncidentDetail:
        with self.store.writing():
            row, _ = self._managed(incident_id, must_be_open=False)
            log(self.store, row.id, f"Unmuted by {self.principal.name}.", muted_until=None)
            incident_messages.announce(self.store, incidents.c.id == row.id)
        return self.get(incident_id)

    @operation
    def dismiss(self, incident_id: int) -> IncidentDetail:
        """Call the problems of the tables that you manage not an issue, which their detectors then respect."""
        _, ids = self._managed(incident_id)
        theirs = problems.select().where(problems.c.id.in_(ids))
        for table_id in {row.entry_id for row in self.store.rows(theirs.filter_by(source=HEALTH))}:
            with suppress(InvalidInput):  # it has recovered, or is no longer watched
                self.lake.health.dismiss(table_id)
        clear(self.store, self.store.rows(theirs), "not an issue", by=self.principal.name)
        return self.get(incident_id)

    def _load(self, incident_id: int) -> tuple[Loaded, Any, Incident]:
        loaded = Loaded(self.store, incidents.c.id == (incident_id if 0 < incident_id < 2**31 else 0))
        for row in loaded.rows:
            if incident := loaded.seen_by(self.lake.access(), row):
                return loaded, row, incident
        raise NotFound(f"Incident {incident_id} does not exist. `limno incident list` shows the ids.")

    def _managed(
        self, incident_id: int, *, wholly: bool = False, must_be_open: bool = True
    ) -> tuple[Any, Sequence[int]]:
        """Return the incident's row, and the ids of its present problems on tables that the caller manages."""
        (loaded, row, incident), access = self._load(incident_id), self.lake.access()
        present = [each for each in loaded.problems_of(row) if row.resolved_at or not each.cleared_at]
        ids = [each.id for each in present if loaded.allows(access, each, Privilege.MANAGE)]
        if not ids or (wholly and len(ids) < len(present)):
            which = "every broken table" if wholly else "a broken table"
            raise PermissionDenied(f"User {self.principal.name} does not have MANAGE on {which} of this incident.")
        if must_be_open and row.resolved_at:
            raise InvalidState(f"Incident {incident_id} is already resolved ({incident.resolution}).")
        return row, ids
