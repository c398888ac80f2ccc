"""Incidents as stored, and as one reader may see them."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from typing import Any, Literal

import sqlalchemy as sa

from limno.spec.findings import SEVERITIES, Severity
from limno.spec.incidents import Signal
from limno.workspace import entries as stored
from limno.workspace.access import TO_READ, Access, Privilege
from limno.workspace.entries import Entry, entries
from limno.workspace.resource import Record
from limno.workspace.store import Store, Time, metadata, now

incidents = sa.Table(
    "incidents",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("subject", sa.String, nullable=False),  # the table furthest upstream
    sa.Column("opened_at", Time, nullable=False),
    sa.Column("updated_at", Time, nullable=False),
    sa.Column("resolved_at", Time, index=True),
    sa.Column("resolution", sa.String),
    sa.Column("acknowledged_by", sa.String),
    sa.Column("muted_until", Time),
    sa.Column("told", sa.JSON, nullable=False),  # for each recipient key, the last message that it was sent
    sqlite_autoincrement=True,
)


def _incident_key() -> sa.Column[int]:
    key = sa.ForeignKey("incidents.id", ondelete="CASCADE")
    return sa.Column("incident_id", sa.Integer, key, nullable=False, index=True)


problems = sa.Table(
    "incident_problems",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    _incident_key(),
    sa.Column("source", sa.String, nullable=False),  # the detector
    sa.Column("subject", sa.String, nullable=False, index=True),
    sa.Column("entry_id", sa.String),  # no foreign key: those who were paged must hear that a removed table's is over
    sa.Column("key", sa.String, nullable=False),
    sa.Column("signal", sa.JSON, nullable=False),
    sa.Column("since", Time, nullable=False),
    sa.Column("cleared_at", Time, index=True),
    sa.Column("is_dismissed", sa.Boolean, nullable=False, default=False),
)
events = sa.Table(
    "incident_events",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    _incident_key(),
    sa.Column("at", Time, nullable=False),
    sa.Column("subject", sa.String),  # if it tells of one table only
    sa.Column("text", sa.String, nullable=False),
)
IS_OPEN = incidents.c.resolved_at.is_(None)
IS_ACTIVE = problems.c.cleared_at.is_(None)

Resolution = Literal["recovered", "not an issue", "no longer watched"]


class Problem(Record):
    id: int
    subject: str
    entry_id: str | None
    source: str
    signal: Signal
    since: datetime
    cleared_at: datetime | None
    is_dismissed: bool


class Incident(Record):
    id: int
    state: Literal["open", "resolved"]
    subject: str
    title: str
    summary: str  # the worst problem's sentence
    severity: Severity
    problems: tuple[Problem, ...]  # present ones first; among them the subject's, then the worst
    opened_at: datetime
    updated_at: datetime
    resolved_at: datetime | None
    resolution: Resolution | None
    acknowledged_by: str | None
    muted_until: datetime | None  # None once it has passed

    @property
    def present(self) -> list[Problem]:
        return [problem for problem in self.problems if not problem.cleared_at]


def log(store: Store, incident_id: int, text: str, subject: str | None = None, **changes: Any) -> None:
    store.write(events.insert().values(incident_id=incident_id, at=now(), subject=subject, text=text))
    store.write(incidents.update().filter_by(id=incident_id).values(updated_at=now(), **changes))


class Loaded:
    """Some incidents, newest first, with their problems and those problems' tables."""

    def __init__(self, store: Store, *conditions: sa.ColumnElement[bool]) -> None:
        self.rows = store.rows(incidents.select().where(*conditions).order_by(incidents.c.id.desc()))
        is_theirs = problems.c.incident_id.in_(sa.select(incidents.c.id).where(*conditions).correlate(None))
        self._problems: dict[int, list[Problem]] = defaultdict(list)
        for row in store.rows(problems.select().where(is_theirs)):
            self._problems[row.incident_id].append(Problem.model_validate(dict(row._mapping)))
        tables = stored.where(store, entries.c.id.in_(sa.select(problems.c.entry_id).where(is_theirs)))
        self.entries: dict[str | None, Entry] = {entry.id: entry for entry in tables}

    def problems_of(self, row: Any) -> Sequence[Problem]:
        return self._problems[row.id]

    def allows(self, access: Access, problem: Problem, *any_of: Privilege) -> bool:
        entry = self.entries.get(problem.entry_id)
        return access.allows(entry, *any_of) if entry else access.is_admin

    def seen_by(self, access: Access, row: Any) -> Incident | None:
        """Return the incident with only the tables that the reader may read or manage, or None if that is none."""
        seen = [each for each in self._problems[row.id] if self.allows(access, each, *TO_READ)]
        if not seen:
            return None
        seen.sort(key=lambda each: (bool(each.cleared_at), each.subject != row.subject, *_mildness(each), each.id))
        first = seen[0]
        shown = [each for each in seen if bool(each.cleared_at) == bool(first.cleared_at)]
        labels = list(dict.fromkeys(each.signal.label for each in shown if each.subject == first.subject))
        more = f" and {len(labels) - 2} more" if len(labels) > 2 else ""
        derived = {
            "state": "resolved" if row.resolved_at else "open",
            "subject": first.subject,
            "title": f"{first.subject}: {', '.join(labels[:2])}{more}",
            "summary": first.signal.message,
            "severity": min(shown, key=_mildness).signal.severity,
            "problems": seen,
            "muted_until": row.muted_until if row.muted_until and row.muted_until > now() else None,
        }
        return Incident.model_validate({**row._mapping, **derived})


def _mildness(problem: Problem) -> tuple[int, float]:
    return -SEVERITIES.index(problem.signal.severity), -problem.signal.score
