"""What is unusual in a monitor's metrics: one record for each window, column and cause."""

from datetime import datetime
from enum import StrEnum
from typing import Literal

from limno.spec.model import Model
from limno.spec.profile import ALL_MODELS, TABLE_ROW
from limno.spec.zones import zone_named

Severity = Literal["low", "medium", "high"]
SEVERITIES: tuple[Severity, ...] = ("low", "medium", "high")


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

    def when(self, timezone: str) -> str:
        """Name the window as briefly as its length allows."""
        start = self.window.start.astimezone(zone_named(timezone)).isoformat(" ")
        if self.granularity is None or self.granularity == "1 day":
            return start[: 10 if self.granularity else 19]
        return f"{start[: 16 if self.granularity.endswith(('minutes', 'hour')) else 10]} ({self.granularity})"
