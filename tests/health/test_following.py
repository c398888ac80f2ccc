import shutil

import numpy as np
import pyarrow as pa
import pytest
from deltalake import DeltaTable

from limno.lake import log
from limno.lake.delta import open_delta
from limno.lake.source import Location
from limno.workspace.health import trail as trails
from limno.workspace.health.following import follow
from tests.health.histories import DAY, HOUR, MINUTE, MONDAY, appends, every, verdict
from tests.needs import shared


def followed(feed, trail=None):
    return follow(Location(str(feed.folder)), trail and trails.unpack(trails.pack(trail)))


def merge(feed, ids):
    merger = feed.delta.merge(pa.table({"id": ids, "v": [9] * len(ids)}), "t.id = s.id", "s", "t")
    merger.when_matched_update_all().when_not_matched_insert_all().execute()


@pytest.mark.parametrize("is_incremental", [False, True])
def test_each_kind_of_commit_brings_the_rows_that_it_should(orders, is_incremental):
    def rows(ids):
        return {"id": ids, "v": [1] * len(ids)}

    steps = [
        (lambda: orders.write(MONDAY, rows(range(100))), (100, 100)),
        (lambda: orders.write(MONDAY, rows(range(100, 130))), (30, 130)),
        (lambda: merge(orders, range(120, 137)), (7, 137)),
        (lambda: orders.delta.optimize.compact(), None),
        (lambda: orders.delta.delete("id < 10"), (0, 127)),
        (lambda: orders.delta.update({"v": "5"}, predicate="id = 50"), (0, 127)),
        (lambda: orders.write(MONDAY, rows(range(130, 150)), "overwrite", predicate="id >= 130"), (20, 140)),
        (lambda: orders.delta.alter.set_table_properties({"delta.appendOnly": "false"}), None),
        (lambda: orders.write(MONDAY, rows(range(60)), "overwrite"), (60, 60)),
        (lambda: orders.delta.restore(1), (0, 130)),
        (lambda: orders.delta.vacuum(0, dry_run=False, enforce_retention_duration=False), None),
    ]
    trail = None
    for step, _ in steps:
        step()
        trail = followed(orders, trail) if is_incremental else None
    history = followed(orders, trail).history
    assert list(zip(history.new, history.totals, strict=True)) == [counts for _, counts in steps if counts]


def test_sizes_agree_with_deltalake_on_tables_that_other_writers_made():
    compared = 0
    for folder in sorted(shared("delta-tables").glob("*/_delta_log")):
        location = Location(str(folder.parent))
        history = follow(location, None).history
        for version, total in list(zip(history.versions, history.totals, strict=True))[-3:]:
            try:
                open_delta(location, int(version))
                rows = pa.table(DeltaTable(location.uri, int(version)).scan()).num_rows
            except Exception:  # deltalake cannot read every table, nor anyone a vacuumed version
                continue
            assert total == rows, (location.uri, version)
            compared += 1
    assert compared > 60


def test_rows_hidden_by_a_deletion_vector_are_not_new():
    history = follow(Location(str(shared("delta-tables/log-replay-dv-key-cases"))), None).history
    assert (history.new.tolist(), history.totals.tolist()) == ([50, 0, 0, 0], [50, 49, 48, 47])


def test_only_new_commits_are_read_and_no_data(orders, monkeypatch):
    trail = followed(orders.steady(every(DAY, 20)))
    orders.write(MONDAY + 20 * DAY, 7)
    for file in orders.folder.glob("*.parquet"):
        file.unlink()
    parsed, parse = [], log._parse
    monkeypatch.setattr(log, "_parse", lambda version, *rest: parsed.append(version) or parse(version, *rest))
    trail = followed(orders, followed(orders, trail))
    assert (parsed, trail.history.totals[-1]) == ([20], 2007)


def test_cleaning_the_log_loses_nothing_that_was_seen(orders, scan):
    orders.steady(every(DAY, 20))
    scan(MONDAY + 19 * DAY)
    orders.write(MONDAY + 20 * DAY, 7).clean_log()
    daily = scan(MONDAY + 20 * DAY).daily
    assert (daily.status, daily.value, daily.expected) == ("Unhealthy", 7, 100)


def test_commits_cleaned_up_unseen_leave_the_size_right_and_raise_nothing(orders, scan):
    orders.steady(every(DAY, 20))
    scan(MONDAY + 19 * DAY)
    orders.repeat(every(DAY, 5, MONDAY + 20 * DAY)).clean_log()
    result = scan(MONDAY + 24 * DAY)
    assert (result.status, result.total.value, result.daily.error_code) == ("Healthy", 2500, "NO_ROW_COUNTS")


def test_a_table_made_anew_starts_a_new_history(orders):
    trail = followed(orders.steady(every(DAY, 3)))
    shutil.rmtree(orders.folder)
    assert followed(orders.steady(every(HOUR, 5), 8), trail).history.totals.tolist() == [8, 16, 24, 32, 40]


def test_null_shares_come_from_the_log(orders, scan):
    orders.steady(every(DAY, 15), {"email": [None] * 2 + ["a"] * 98})
    orders.write(MONDAY + 15 * DAY, {"email": [None] * 57 + ["a"] * 43})
    assert scan(MONDAY + 15 * DAY).message == "email is null in 57.0% of the last day's rows, against a usual 2.0%."


def test_a_busy_table_keeps_a_bounded_history_and_its_verdicts():
    times = every(MINUTE, 60 * 24 * 60)
    history = appends(times)
    history = history.__class__(**vars(history) | {"versions": np.arange(len(times), dtype=float)})
    thin = trails.thinned(history)
    assert len(thin.times) < len(times) / 5
    assert (thin.new.sum(), thin.totals[-1]) == (history.new.sum(), history.totals[-1])
    assert verdict(thin, times[-1]).daily == verdict(history, times[-1]).daily
    assert verdict(thin, times[-1] + 15 * MINUTE).freshness.status == "Unhealthy"
