"""A real Delta table, and its metric tables refreshed without a workspace."""

from datetime import UTC, datetime, timedelta

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from deltalake import DeltaTable, write_deltalake

import limno
from limno.lake.opening import open_source
from limno.lake.storage import locate
from limno.profiling.refresh import RefreshJob, refresh
from limno.spec.profile import ProfileSpec
from tests.samples import INSTANT, comparable

FIRST_DAY = datetime(2025, 1, 20, tzinfo=UTC)
SERIES = {"time": "ts", "granularities": ["1 day", "1 week"], "slices": ["region"]}
INFERENCE = SERIES | {"problem": "classification", "prediction": "p", "label": "y", "model_id": "version"}


def day(number):
    return FIRST_DAY + timedelta(days=number)


def before(number):
    return f"ts < '{day(number).isoformat()}'"


def during(number):
    return f"ts >= '{day(number).isoformat()}' AND {before(number + 1)}"


def rows(days, count=24, seed=0):
    """Return `count` rows for each day, evenly spread."""
    random, size = np.random.default_rng([seed, *(number + 10_000 for number in days)]), count * len(days)
    return pa.table(
        {
            "id": random.integers(0, 2**60, size),
            "ts": pa.array(
                [day(number + (step + random.random()) / count) for number in days for step in range(count)], INSTANT
            ),
            "region": random.choice(["north", "south"], size),
            "version": random.choice(["v1", "v2"], size),
            "amount": random.normal(size=size),
            "p": random.integers(0, 2, size),
            "y": pa.array(random.integers(0, 2, size), mask=random.random(size) < 0.5),
        }
    )


class Monitored:
    def __init__(self, folder, settings, baseline=None):
        self.folder, self.path, self.settings, self.baseline = folder, folder / "table", settings, baseline
        self.now, self.since, self.version = day(400), None, 0

    @property
    def table(self):
        return DeltaTable(self.path)

    def append(self, table, **options):
        write_deltalake(self.path, table, **{"mode": "append", "schema_mode": "merge"} | options)

    def job(self, source=None, **options):
        self.now += timedelta(seconds=1)
        return RefreshJob(
            ProfileSpec.parse(self.settings), open_source(self.path if source is None else source),
            None if self.baseline is None else open_source(self.baseline),
            locate(self.folder / "profile"), locate(self.folder / "drift"), self.folder / "state",
            self.version, self.since, self.now, **options,
        )  # fmt: skip

    def refresh(self, source=None, **options):
        return refresh(self.job(source, **options))

    def metrics(self, name="profile"):
        """As another reader sees them."""
        table = DeltaTable(self.folder / name)
        return pa.table(table.scan()).cast(pa.schema(table.schema().to_arrow()))

    def counts(self, granularity="1 day"):
        """Return each window's row count and marks, by day number."""
        return {
            (row["window"]["start"] - FIRST_DAY).days: (
                row["count"],
                *(mark for mark in ("expired", "partial") if row[f"is_{mark}"]),
            )
            for row in self.metrics().to_pylist()
            if (row["granularity"], row["column_name"], row["slice_key"]) == (granularity, ":table", None)
            and "*" in (row.get("model_id"), row.get("version"))
        }

    def assert_equals_a_rebuild(self):
        """But for history: expired windows, and the drift measured against them."""
        rebuilt, profile = limno.profile(self.path, baseline=self.baseline, **self.settings), self.metrics()
        expired = {
            (row["granularity"], str(row["window"]))
            for row in profile.select(["granularity", "window", "is_expired"]).to_pylist()
            if row["is_expired"]
        }
        for ours, theirs in ((profile, rebuilt.profile), (self.metrics("drift"), rebuilt.drift)):
            keys = theirs.select(
                [name for name in ("granularity", "window", "window_cmp") if name in theirs.column_names]
            )
            is_history = [
                any((row["granularity"], str(value)) in expired for value in row.values()) for row in keys.to_pylist()
            ]
            theirs = theirs.filter(pa.array([not flag for flag in is_history], pa.bool_()))
            ours = ours.filter(pc.invert(ours["is_expired"])).select(theirs.column_names)
            ignoring = ("logging_table_commit_version", "monitor_version", "is_partial")
            assert comparable(ours, ignoring) == comparable(theirs, ignoring)
