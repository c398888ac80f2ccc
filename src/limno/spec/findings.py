"""What is unusual in a monitor's metrics: one record for each window, column and cause."""

from datetime import datetime
from enum import StrEnum
from typing import Literal

from limno.spec.model import Model
from limno.spec.profile import ALL_MODELS, TABLE_ROW

Severity = Literal["low", "medium", "high"]
SEVERITIES: tuple[Severity, ...] = ("low", "medium", "high")
_MUCH_WORSE = 1.5  # times a dismissed finding's score


class FindingKind(StrEnum):
    ROW_COUNT = "row_count"
    NULL_SHARE = "null_share"
    DISTRIBUTION = "distribution"
    NEW_CATEGORY = "new_category"
    VANISHED_CATEGORY = "vanished_category"
    NEW_SLICE = "new_slice"
    VANISHED_SLICE = "vanished_slice"
    SCHEMA = "schema"
    MODEL_QUALITY = "model_quality"
    CUSTOM_METRIC = "custom_metric"


class Window(Model):
    start: datetime
    end: datetime  # the same as `start` for a snapshot


class Finding(Model):
    window: Window
    granularity: str | None  # None for a snapshot
    kind: FindingKind
    column_name: str = TABLE_ROW
    # Where it is, if one slice or model version explains it.
    slice_key: str | None = None
    slice_value: str | None = None
    model_id: str = ALL_MODELS
    metric: str  # the metric tables' column that the figures are of
    category: str | None = None  # for `frequent_items`: the value whose percentage of the rows they give
    actual: float | None = None
    expected: float | None = None
    low: float | None = None
    high: float | None = None
    severity: Severity
    score: float  # higher is worse: medium from 2, high from 4
    message: str  # one sentence with the figures and the slice, but neither the table nor the window

    def reaches(self, severity: str) -> bool:
        return SEVERITIES.index(self.severity) >= SEVERITIES.index(severity)

    def excuses(self, later: "Finding") -> bool:
        """Given that this is not an issue, say whether another is the same thing again, and not much worse."""
        is_same = self._subject == later._subject and self._is_rise == later._is_rise
        is_within = self.slice_key is None or (self.slice_key, self.slice_value) == (later.slice_key, later.slice_value)
        is_within &= self.model_id in (ALL_MODELS, later.model_id)
        return is_same and is_within and later.window.end >= self.window.end and later.score < _MUCH_WORSE * self.score

    @property
    def _subject(self) -> tuple[str | None, ...]:
        metric = self.metric if self.kind is FindingKind.CUSTOM_METRIC else None
        return "category" if self.category is not None else self.kind, self.column_name, metric, self.category

    @property
    def _is_rise(self) -> bool:
        return (self.actual or 0) > (self.expected or 0)


class Judged(Model):
    """The finished windows of one granularity that were just judged, and all that is now known to be wrong in them.

    It replaces whatever was found before in windows from the first of these on.
    """

    granularity: str | None
    windows: tuple[Window, ...]  # oldest first, clean and empty ones too; the last is the newest finished window
    findings: tuple[Finding, ...]
