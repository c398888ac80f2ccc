"""What a refresh is given, and what it reports."""

from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from limno.lake.source import Location, Source
from limno.profiling.labels import Labels, bind_labelled
from limno.profiling.recipe import Recipe
from limno.spec.profile import ProfileSpec
from limno.spec.resources import Resources


@dataclass(frozen=True)
class RefreshJob:
    spec: ProfileSpec
    source: Source  # one without a version, such as a view, is recomputed fully
    baseline: Source | None
    profile_table: Location
    drift_table: Location
    state_folder: Path  # belongs with the metric tables, and outlives the monitor
    monitor_version: int
    since: datetime | None  # the first window is the one that holds this; None for all
    now: datetime
    full: bool = False
    purge: bool = False  # also drop expired windows and past snapshots
    labels: Source | None = None
    resources: Resources = field(default_factory=Resources)

    def bound(self) -> tuple[Recipe, Source, Labels | None]:
        return bind_labelled(self.spec, self.source, self.labels)


@dataclass(frozen=True)
class RefreshReport:
    message: str
    windows: int  # recomputed
    rows_read: int
    bytes_read: int
    source_version: int | None
    changed_from: datetime | None = None  # no window that starts before this has changed; None if none has
