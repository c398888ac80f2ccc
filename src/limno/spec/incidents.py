"""What a detector tells incidents, and who is to hear of them."""

from datetime import datetime, timedelta
from typing import Literal

from limno.spec.fields import Names
from limno.spec.findings import Severity
from limno.spec.model import Model

VOLUME = "volume"  # the cause shared by a late table, a short day, an empty window and a vanished slice
# For whatever someone has called not an issue:
DISMISSAL_LASTS = timedelta(days=7)  # long enough for a lasting change to become the new level
MUCH_WORSE = 1.5  # times the figure that they saw, from which it is news again

PagingSeverity = Literal["medium", "high"]  # low ones open no incident


class Signal(Model):
    """One thing that is wrong now."""

    key: str  # the same for as long as the same thing is wrong
    kind: str  # such as freshness or null_share
    label: str  # a few words for a title, such as "nulls in amount"
    cause: str  # signals with the same cause share an incident however far apart they start
    message: str  # a sentence with the figures
    severity: Severity
    score: float = 0  # higher is worse, within one severity
    column: str | None = None
    slice: str | None = None  # such as "region = eu"
    actual: float | None = None
    expected: float | None = None
    window_start: datetime | None = None
    window_end: datetime | None = None
    granularity: str | None = None


class RouteSpec(Model):
    notify: Names  # destinations, users and email addresses
    severity: PagingSeverity = "medium"  # the least that is sent
