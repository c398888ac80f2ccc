import json
import re
from datetime import UTC, datetime, timedelta

import numpy as np
import pyarrow as pa
import pytest
from deltalake import DeltaTable

from limno.errors import InvalidInput, InvalidState, PermissionDenied
from limno.lake.upkeep import tidy
from limno.workspace import entries
from limno.workspace.health import results
from tests.health.histories import DAY, HOUR, MINUTE, MONDAY, every
from tests.needs import shared
from tests.workspace.fixtures import user_with

RESULTS = "system.data_quality_monitoring.table_results"


def results_place(lake):
    return entries.find(lake.workspace.store, RESULTS).place


@pytest.fixture(params=["daily commits", "one commit"])
def two_breaks(request, lake, feed):
    """A day of 412 rows after two weeks of about 10,000, and an hourly feed that stopped 147 minutes ago."""
    now = datetime.now(UTC).replace(microsecond=0)
    days = [time.date() for time in every(DAY, 15, now - 14 * DAY)]
    counts = np.random.default_rng(0).normal(10_000, 200, 14).astype(int)
    orders = feed("orders_daily")
    if request.param == "one commit":
        orders.write(now - 5 * MINUTE, {"order_date": np.repeat(np.array(days[:14], "datetime64[D]"), counts)})
    else:
        for index, count in enumerate(counts):
            orders.write(now - (14 - index) * DAY, {"order_date": [days[index]] * count})
    orders.write(now - MINUTE, {"order_date": [days[14]] * 412})
    feed("events_hourly").steady(every(HOUR, 336, now - 147 * MINUTE - 335 * HOUR))
    lake.health.scan("main.sales")
    return now


def test_the_on_call_queries_find_both_breaks(lake, two_breaks):
    note = next(shared("seeds").glob("004*")).read_text()
    note = note.replace("<your_catalog>", "main").replace("<your_schema>", "sales")
    both, short, stale = (lake.sql(query).to_pylist() for query in re.findall(r"^SELECT\n.*?;", note, re.M | re.S))
    assert {row["table_name"] for row in both} == {"orders_daily", "events_hourly"}
    [short] = short
    assert (short["table_name"], short["actual_rows"]) == ("orders_daily", 412)
    assert 8500 <= short["expected_min"] < short["expected_max"] <= 11_500
    [stale] = stale
    assert stale["table_name"] == "events_hourly"
    assert 147 <= stale["minutes_since_commit"] < 155

    rows = lake.sql(
        "SELECT freshness.commit_freshness.error_code, freshness.commit_freshness.predicted_value,"
        f" completeness.total_row_count.status FROM {RESULTS} WHERE status = 'Unhealthy' ORDER BY table_name"
    ).to_pylist()
    assert list(rows[0].values()) == ["FRESHNESS_EXCEEDED", two_breaks - 87 * MINUTE, "Healthy"]
    assert rows[1]["status"] == "Healthy"


def test_the_results_have_the_documented_columns_from_the_start(lake):
    lake.health.scan("main.sales")
    reference = shared("databricks/anomaly-detection.md").read_text()
    cells = re.findall(r"^\| [0-9-]+ \| ([a-z_, ]+) \|", reference, re.M)
    assert lake.sql(f"SELECT * FROM {RESULTS}").column_names == ", ".join(cells).split(", ")


def test_a_scan_takes_the_tables_that_it_should_and_survives_a_broken_one(lake, feed, cli):
    for name in ("orders", "broken", "scratch"):
        feed(name).steady(every(DAY, 12))
    lake.views.create("main.sales.recent", "SELECT * FROM main.sales.orders")
    lake.health.set("main.sales.scratch", exclude=True)
    (feed("broken").folder / "_delta_log" / f"{12:020d}.json").write_text("{not json")
    outcome = cli("health", "scan", "main.sales", "--at", "2025-03-14T01:00", "--format", "json")
    broken, orders = json.loads(outcome.out)
    assert (outcome.code, orders["table_name"], orders["status"]) == (0, "orders", "Healthy")
    assert (broken["status"], broken["freshness"]["commit_freshness"]["error_code"]) == ("Unknown", "TABLE_UNREADABLE")
    assert "broken" in broken["_internal_debug_info"]["message"]


def test_limnos_own_tables_are_left_alone(lake):
    lake.health.scan("main.sales")
    with pytest.raises(InvalidInput, match="Limno's own tables"):
        lake.health.enable("system.data_quality_monitoring")
    with pytest.raises(InvalidInput, match="written by Limno itself"):
        lake.health.scan(RESULTS)


def test_the_commands_from_start_to_finish(orders, cli):
    orders.steady(every(DAY, 15)).write(MONDAY + 15 * DAY, 70)
    assert cli("schema", "add", "main.sales", orders.folder.parent).code == 0
    refused = cli("health", "scan", "main.sales")
    assert (refused.code, "limno health enable main.sales" in refused.err) == (2, True)
    assert "Healthy" in cli("health", "enable", "main.sales", "--at", "2025-03-17T01:00Z").out
    late = ("health", "scan", "main.sales.*", "--at", "2025-03-18T10:00+09:00", "--fail-on")
    assert [cli(*late, level).code for level in ("high", "medium", "low")] == [0, 3, 3]
    assert "70 rows arrived in the 24 hours from 2025-03-17 12:00 UTC" in cli("health", "status").out
    assert "Unhealthy" not in cli("health", "dismiss", "main.sales.orders").out
    assert cli(*late, "low").code == 0
    assert "90m" in cli("health", "set", "main.sales.orders", "--deadline", "90m").out
    assert "90m" not in cli("health", "set", "main.sales.orders", "--deadline", "").out
    assert "main.sales" in cli("health", "list").out
    assert cli("health", "disable", "main.sales").code == 0
    assert json.loads(cli("health", "status", "--format", "json").out) == []


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["scan", "main.sales", "--at", "yesterday"], "is not a time"),
        (["scan", "main"], "is a catalog"),
        (["enable", "main.sale"], "Did you mean 'main.sales'"),
        (["set", "main.sales.orders", "--deadline", "25:00"], "is not a deadline"),
        (["set", "main.sales.orders", "--timezone", "Tokyo"], "is not a time zone"),
        (["dismiss", "main.sales.orders"], "nothing to dismiss"),
        (["backtest", "main.sales.orders", "--from", "2025-02-01", "--to", "2025-01-01"], "end after it starts"),
        (["backtest", "main.sales.orders", "--from", "2025-01-01", "--to", "2026-01-01", "--every", "1s"], "the most"),
    ],
)
def test_bad_input_names_its_cause(lake, orders, cli, arguments, complaint):
    orders.write(MONDAY, 1)
    outcome = cli("health", *arguments)
    assert (outcome.code, complaint in outcome.err) == (2, True), outcome.err


@pytest.mark.parametrize(("end", "step", "field"), [(MONDAY - DAY, "1h", "end"), (MONDAY + DAY, "0h", "every")])
def test_a_bad_backtest_points_at_the_right_field(lake, orders, end, step, field):
    orders.write(MONDAY, 1)
    with pytest.raises(InvalidInput) as refusal:
        lake.health.backtest("main.sales.orders", MONDAY, end, step)
    assert refusal.value.field == field


def test_a_backtest_says_what_scans_would_have_and_stores_nothing(lake, orders, cli):
    orders.steady(every(DAY, 12))
    times, seen = every(12 * HOUR, 8, MONDAY + 11.1 * DAY), []
    later = [(MONDAY + 12 * DAY, 9), (MONDAY + 14 * DAY, 100)]
    for time in times:
        if later and later[0][0] <= time:
            orders.write(*later.pop(0))
        seen += lake.health.scan("main.sales", at=time)
    assert len({report.message for report in seen}) == 3
    assert lake.health.backtest("main.sales.orders", times[0], times[-1], "12h") == seen
    span = ("--from", times[0].isoformat(), "--to", times[-1].isoformat(), "--every", "12 hours")
    rows = json.loads(cli("health", "backtest", "main.sales.orders", *span, "--format", "json").out)
    assert [row["status"] for row in rows] == [report.status for report in seen]
    assert lake.sql(f"SELECT * FROM {RESULTS}").num_rows == len(seen)


def test_only_tables_with_news_are_due(lake, feed):
    now = datetime.now(UTC)
    for name in ("a", "b", "c"):
        feed(name).steady(every(DAY, 12, now - 11 * DAY - HOUR))
    assert len(lake.health.scan_due()) == 3
    assert lake.health.scan_due() == []
    feed("a").write(now, 5)
    lake.health.scan("main.sales.c", at=now - 3 * DAY)
    assert [report.table for report in lake.health.scan_due()] == ["main.sales.a", "main.sales.c"]


def test_a_scan_as_of_another_time_does_not_put_off_the_next(lake, orders):
    now = datetime.now(UTC)
    orders.steady(every(DAY, 12, now - 14 * DAY))
    assert lake.health.scan("main.sales", at=now + 400 * DAY)[0].status == "Unknown"  # by then it counts as static
    assert [report.status for report in lake.health.scan_due()] == ["Unhealthy"]


def test_disabling_keeps_the_history_and_the_results(lake, orders, scan):
    orders.steady(every(DAY, 12))
    scan(MONDAY + 11 * DAY)
    lake.health.disable("main.sales")
    orders.clean_log()
    with pytest.raises(InvalidState):
        scan(MONDAY + 11 * DAY)
    assert lake.health.enable("main.sales", at=MONDAY + 11 * DAY)[0].verdict.daily.status == "Healthy"
    assert lake.sql(f"SELECT * FROM {RESULTS}").num_rows == 2


def test_readers_see_only_their_tables_and_change_nothing(lake, feed):
    feed("orders").write(MONDAY, 1), feed("salaries").write(MONDAY, 1)
    lake.health.scan("main.sales")
    reader = user_with(lake, "reader", ("USE_SCHEMA", "main.sales"), ("SELECT", "main.sales.orders"))
    assert reader.sql(f"SELECT table_name FROM {RESULTS}")["table_name"].to_pylist() == ["orders"]
    assert [report.table for report in reader.health.status()] == ["main.sales.orders"]
    assert len(reader.health.backtest("main.sales.orders", MONDAY, MONDAY)) == 1
    for refused in (
        lambda: reader.health.enable("main.sales"),
        lambda: reader.health.disable("main.sales"),
        lambda: reader.health.scan("main.sales"),
        lambda: reader.health.scan("main.sales.orders"),
        lambda: reader.health.set("main.sales.orders", exclude=True),
        lambda: reader.health.dismiss("main.sales.orders"),
        lambda: reader.health.backtest("main.sales.salaries", MONDAY, MONDAY),
        reader.health.scan_due,
    ):
        with pytest.raises(PermissionDenied):
            refused()


def test_the_results_stay_a_few_files_however_many_scans_there_are(lake, orders):
    orders.write(MONDAY, 1)
    reports = lake.health.scan("main.sales")
    for _ in range(99):
        results.append(lake.workspace, reports)
    place = results_place(lake)
    table = DeltaTable(place.uri)
    assert pa.table(table.scan()).num_rows == 100
    assert len(table.file_uris()) < 20
    assert tidy(place, now=datetime.now(UTC) + timedelta(days=1)) > 80
