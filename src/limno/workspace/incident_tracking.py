"""Grouping signals by cause: incidents open, take in more, and resolve. Nothing here checks privileges."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache
from typing import Any

import sqlalchemy as sa

from limno.spec.incidents import Signal
from limno.workspace.incident_messages import announce
from limno.workspace.incident_rows import IS_ACTIVE, IS_OPEN, Resolution, incidents, log, problems
from limno.workspace.lineage_graph import Graph
from limno.workspace.store import Store, now

SAME_ONSET = timedelta(days=1)  # what breaks this soon after an incident opened is taken to share its cause
HISTORY = timedelta(days=400)


@dataclass(frozen=True)
class Observation:
    """Everything that one detector finds wrong with one table or endpoint now."""

    subject: str
    entry_id: str | None  # whose grants and routing rules apply; without one, only admins and their rule for "*"
    signals: Sequence[Signal]


def observe(store: Store, source: str, observations: Sequence[Observation]) -> None:
    """Bring incidents in line with a detector's verdicts, and queue the messages. Repeating a call changes nothing."""
    with store.writing():
        active: dict[str, dict[str, Any]] = {}
        for row in store.rows(problems.select().filter_by(source=source).where(IS_ACTIVE)):
            active.setdefault(row.subject, {})[row.key] = row
        troubled = [each for each in observations if each.signals or each.subject in active]
        if not troubled:
            return
        grouping, touched = _Grouping(store), set()
        over: list[Any] = []
        # Whatever is upstream of a table is also upstream of those below it, so this puts causes first.
        for observation in sorted(troubled, key=lambda each: len(grouping.graph.upstream(each.subject))):
            known = active.get(observation.subject, {})
            for signal in observation.signals:
                if row := known.pop(signal.key, None):
                    store.write(problems.update().filter_by(id=row.id).values(signal=signal.model_dump(mode="json")))
                    touched.add(row.incident_id)
                elif signal.severity != "low":  # enough to keep a problem going, but not to start one
                    touched.add(grouping.add(source, observation, signal))
            over += known.values()
        clear(store, over, "recovered")
        announce(store, incidents.c.id.in_(touched), graph=grouping.graph)


def clear(store: Store, rows: Sequence[Any], resolution: Resolution, by: str | None = None) -> None:
    """End these problems, resolve the incidents that have none left, and tell those who had been told."""
    reason = f"marked not an issue by {by}" if by else resolution
    ending = {"cleared_at": now(), "is_dismissed": resolution == "not an issue"}
    with store.writing():
        for row in rows:
            if store.write(problems.update().filter_by(id=row.id).where(IS_ACTIVE).values(ending)):
                log(store, row.incident_id, f"{row.subject}, {row.signal['label']}: {reason}.", row.subject)
        ids = {row.incident_id for row in rows}
        is_over = ~incidents.c.id.in_(sa.select(problems.c.incident_id).where(IS_ACTIVE))
        for incident in store.rows(incidents.select().where(incidents.c.id.in_(ids), IS_OPEN, is_over)):
            log(store, incident.id, "Resolved.", resolved_at=now(), resolution=resolution)
        if ids:
            announce(store, incidents.c.id.in_(ids), ending=reason)
            store.write(incidents.delete().where(incidents.c.resolved_at < now() - HISTORY))


class _Grouping:
    def __init__(self, store: Store) -> None:
        self._store = store
        self.graph = Graph(store, now())
        self._job = cache(self._first_job)

    def add(self, source: str, observation: Observation, signal: Signal) -> int:
        """Store a new problem under the incident that it belongs to, and return that incident's id."""
        subject = observation.subject
        incident_id = self._joined(subject, signal) or self._open(subject, signal)
        values = {"incident_id": incident_id, "source": source, "subject": subject, "entry_id": observation.entry_id}
        fields = {"key": signal.key, "signal": signal.model_dump(mode="json"), "since": now()}
        self._store.write(problems.insert().values(**values, **fields))
        log(self._store, incident_id, f"{subject}: {signal.message}", subject)
        return incident_id

    def _joined(self, subject: str, signal: Signal) -> int | None:
        # A window's finding comes when the window is over, which may be long after its cause struck.
        onset = min(now(), signal.window_start or now()) - SAME_ONSET
        for row in self._active([subject]):
            if row.signal["cause"] == signal.cause or row.opened_at >= onset:
                return int(row.incident_id)
        upstream = self.graph.upstream(subject)
        if broken := self._active(upstream):
            return int(min(broken, key=lambda row: upstream.index(row.subject)).incident_id)
        downstream = self.graph.downstream(subject)
        for row in self._active(downstream):
            if row.root in downstream and row.opened_at >= onset:  # the effect was noticed before its cause
                self._store.write(incidents.update().filter_by(id=row.incident_id).values(subject=subject))
                return int(row.incident_id)
        return self._sibling(subject, signal, onset)

    def _sibling(self, subject: str, signal: Signal, onset: datetime) -> int | None:
        """Tables that one job feeds, and that break together in the same way, have one cause."""
        if not (job := self._job(subject)):
            return None
        roots = sa.select(problems.c.signal, incidents.c.id, incidents.c.subject).join(incidents)
        roots = roots.where(IS_ACTIVE, problems.c.subject == incidents.c.subject, incidents.c.opened_at >= onset)
        rows = self._store.rows(roots)
        return next(
            (row.id for row in rows if self._job(row.subject) == job and row.signal["cause"] == signal.cause), None
        )

    def _first_job(self, subject: str) -> str | None:
        return next((job.job_id for job in self.graph.impact(subject).upstream_jobs), None)

    def _active(self, subjects: Sequence[str]) -> Sequence[Any]:
        query = sa.select(problems, incidents.c.opened_at, incidents.c.subject.label("root")).join(incidents)
        query = query.where(IS_ACTIVE, problems.c.subject.in_(subjects)).order_by(incidents.c.id.desc())
        return self._store.rows(query) if subjects else []

    def _open(self, subject: str, signal: Signal) -> int:
        """A mute also covers the same trouble coming back before it ends."""
        muted = sa.select(problems.c.signal, incidents.c.muted_until).join(incidents)
        rows = self._store.rows(muted.where(problems.c.subject == subject, incidents.c.muted_until > now()))
        muted_until = max((row.muted_until for row in rows if row.signal["cause"] == signal.cause), default=None)
        add = incidents.insert().values(
            subject=subject, opened_at=now(), updated_at=now(), muted_until=muted_until, told={}
        )
        return int(self._store.row(add.returning(incidents.c.id)).id)
