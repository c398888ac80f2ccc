"""What a scan concluded about one table, with the figures."""

from datetime import datetime
from typing import Literal

from limno.spec.findings import SEVERITIES
from limno.spec.health import Status
from limno.spec.model import Model

FRESHNESS_EXCEEDED = "FRESHNESS_EXCEEDED"
# Why a check could not be made.
NOT_ENOUGH_HISTORY = "NOT_ENOUGH_HISTORY"
STATIC_TABLE = "STATIC_TABLE"
NO_ROW_COUNTS = "NO_ROW_COUNTS"
COLUMN_UNREADABLE = "COLUMN_UNREADABLE"
TABLE_UNREADABLE = "TABLE_UNREADABLE"


class Freshness(Model):
    status: Status = "Unknown"
    error_code: str | None = None
    last_commit: datetime | None = None
    due: datetime | None = None  # when the next commit is, or was, expected
    deadline: datetime | None = None  # after this the table is stale
    newest_event: datetime | None = None  # only when rows are counted by an event-time column


class Measure(Model):
    """A figure beside its expected range: a number of rows, or a share of nulls from 0 to 1."""

    status: Status = "Unknown"
    error_code: str | None = None
    name: str | None = None  # of the segment or the column
    value: int | float | None = None
    expected: int | float | None = None
    low: int | float | None = None
    high: int | float | None = None


class Problem(Model):
    check: str  # freshness, daily_row_count, total_row_count, segment:<column=value> or nulls:<column>
    message: str  # one sentence with the figures
    severity: Literal["medium", "high"]  # high if the table is stale, or half of its rows are missing


class Dismissal(Model):
    """Somebody's word that a problem is not an issue."""

    check: str
    at: datetime
    value: float | None = None  # the figure that they saw


class Verdict(Model):
    at: datetime
    status: Status = "Unknown"
    freshness: Freshness = Freshness()
    daily: Measure = Measure()
    total: Measure = Measure()
    day_start: datetime | None = None  # of the 24 hours that `daily` counts
    counted_by: str | None = None  # the event-time column, if not by commit time
    segments: tuple[Measure, ...] = ()  # the unhealthy ones
    nulls: tuple[Measure, ...] = ()  # the unhealthy ones
    problems: tuple[Problem, ...] = ()
    note: str | None = None  # why something is unknown
    next_check: datetime | None = None  # when the verdict could change without a commit

    @property
    def message(self) -> str:
        return " ".join([*(problem.message for problem in self.problems), *([self.note] if self.note else [])])

    @property
    def severity(self) -> str | None:
        return max((each.severity for each in self.problems), key=SEVERITIES.index, default=None)

    @property
    def completeness(self) -> Status:
        return worst(*(measure.status for measure in (self.daily, self.total, *self.segments, *self.nulls)))


def worst(*statuses: Status) -> Status:
    return "Unhealthy" if "Unhealthy" in statuses else "Healthy" if "Healthy" in statuses else "Unknown"
