import random
from collections import Counter
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pytest
from deltalake import DeltaTable

from limno.lake.source import Location
from limno.spec.health import HealthOptions
from limno.workspace.health import tallying, trail
from limno.workspace.health.following import follow
from tests.health.histories import HOUR, MONDAY
from tests.needs import shared

ZONE = "America/New_York"  # its clocks change within the test's days


def caught_up(folder, options, known=None):
    location = Location(str(folder))
    return tallying.tally(location, follow(location, known), options, "t", 2e9)


def sums(tally):
    found = Counter()
    for segment, newest, net in zip(tally.segment, tally.newest, tally.net, strict=True):
        found[tally.labels[int(segment)], None if np.isnan(newest) else int(newest // 86_400)] += net
    return {key: rows for key, rows in found.items() if rows}


@pytest.mark.parametrize("seed", range(4))
def test_the_tally_always_adds_up_to_the_table(orders, seed, monkeypatch):
    if seed % 2:
        monkeypatch.setattr(trail, "_MOST_ENTRIES", 2)
        monkeypatch.setattr(tallying, "_REPLAYED_ROWS", 0)
    dice, options, known = random.Random(seed), HealthOptions(time="ts", segments="kind", timezone=ZONE), None
    schema = pa.schema({"id": pa.int64(), "ts": pa.timestamp("us", "UTC"), "kind": pa.string()})
    for step in range(14):
        rows = [
            (dice.randrange(99), MONDAY + dice.uniform(100, 220) * HOUR, dice.choice(["a", "b", None]))
            for _ in range(20)
        ]
        rows = pa.Table.from_pylist(
            [dict(zip(schema.names, row, strict=True)) for row in [*rows, (1, None, "a")]], schema
        )
        action = dice.choice(["append", "append", "overwrite", "delete", "compact", "vacuum"]) if step else "append"
        if action == "delete":
            orders.delta.delete(f"id < {dice.randrange(50)}")
        elif action == "compact":
            orders.delta.optimize.compact()
        elif action == "vacuum":
            orders.delta.vacuum(0, dry_run=False, enforce_retention_duration=False)
        else:
            orders.write(MONDAY + step * 9 * HOUR, rows, action)
        if step == 13 or dice.random() < 0.4:
            known = trail.unpack(trail.pack(caught_up(orders.folder, options, known)))
            truth = Counter()
            for row in pa.table(orders.delta.scan()).to_pylist():
                day = row["ts"] and row["ts"].astimezone(ZoneInfo(ZONE)).toordinal() - 719_163
                truth.update([("", day), (f"kind={row['kind'] or 'null'}", day)])
            assert sums(known.history.tally) == truth


def test_deletion_vectors_are_left_out_of_segments():
    folder = shared("delta-tables/dv-partitioned-with-checkpoint")
    parts = Counter(pa.table(DeltaTable(folder).scan())["part"].to_pylist())
    found = sums(caught_up(folder, HealthOptions(segments="part")).history.tally)
    assert found == {("", None): parts.total()} | {(f"part={part}", None): rows for part, rows in parts.items()}
