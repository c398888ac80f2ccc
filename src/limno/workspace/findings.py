"""A monitor's findings as people read them."""

from collections.abc import Sequence
from datetime import UTC, datetime

from limno.errors import InvalidInput, suggest
from limno.spec.findings import Finding, FindingKind, Severity
from limno.spec.names import TABLE
from limno.workspace import entries as stored
from limno.workspace import monitor_rows
from limno.workspace.access import TO_READ, Privilege
from limno.workspace.entries import Entry
from limno.workspace.judging_state import JudgingState
from limno.workspace.metric_tables import FINDINGS, SUFFIXES, state_folder
from limno.workspace.monitor_rows import Monitor
from limno.workspace.resource import Resource, operation
from limno.workspace.store import Store


class Findings(Resource):
    """`table` is the name or id of a monitored table. Reading its findings takes SELECT on their table."""

    @operation
    def list(
        self,
        table: str,
        since: datetime | None = None,
        kind: str | None = None,
        model: str | None = None,
        severity: Severity = "low",
    ) -> Sequence[Finding]:
        """Return the findings of windows that end after `since`, the newest window first and within it the worst."""
        if kind is not None and kind not in tuple(FindingKind):
            raise InvalidInput(f"There is no kind of finding {kind!r}. {suggest(kind, FindingKind, 'Kinds')}", "kind")
        found = self._read(self._monitor(table), since and since.replace(tzinfo=since.tzinfo or UTC))
        return [
            each
            for each in found
            if kind in (None, each.kind) and model in (None, each.model_id) and each.reaches(severity)
        ]

    @operation
    def current(self, table: str) -> Sequence[Finding]:
        """Return the findings of the newest finished window, and of any that gained one when last judged."""
        monitor = self._monitor(table)
        folder = state_folder(self.lake.workspace, monitor.profile_table_id, monitor.drift_table_id)
        windows = {(granularity, window) for granularity, window in JudgingState.load(folder).current}
        since = min((window.start for _, window in windows), default=datetime.max.replace(tzinfo=UTC))
        return [each for each in self._read(monitor, since) if (each.granularity, each.window) in windows]

    def _monitor(self, table: str) -> Monitor:
        return monitor_rows.of_table(self.store, self.lake.access().get(table, TABLE, *TO_READ))

    def _read(self, monitor: Monitor, since: datetime | None) -> Sequence[Finding]:
        from limno.workspace.findings_table import read

        entry = table_beside(self.store, stored.with_id(self.store, monitor.profile_table_id))
        if entry is None:
            return []
        self.lake.access().require(entry, Privilege.SELECT)
        found = undismissed(self.store, monitor, read(entry.place, since))
        return sorted(found, key=lambda each: (each.window.end, each.window.start, each.score), reverse=True)


def undismissed(store: Store, monitor: Monitor, findings: Sequence[Finding]) -> list[Finding]:
    """Leave out what somebody has said is not an issue."""
    from limno.workspace.incident_sources import dismissed_findings

    is_dismissed = dismissed_findings(store, monitor.table_id)
    return [finding for finding in findings if not is_dismissed(finding)]


def table_beside(store: Store, profile_table: Entry) -> Entry | None:
    """Return the findings table that goes with a profile table. Both outlive their monitor."""
    entry = stored.find(store, profile_table.full_name.removesuffix(SUFFIXES[0]) + FINDINGS)
    return entry if entry and entry.written_for == profile_table.written_for else None
