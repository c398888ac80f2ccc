"""Storage that fails gives a retry or a clear failure, and never partial metrics."""

import pyarrow as pa
import pytest

from limno.lake import log, writing
from limno.lake.opening import open_source
from limno.lake.source import Location
from tests.lake.reading import unordered
from tests.workspace.fixtures import ORDERS, run_refreshes, write_orders

METRICS = "SELECT window.start, column_name, count, avg FROM main.sales.orders_profile_metrics"
DRIFT = "SELECT window.start, column_name, avg_delta FROM main.sales.orders_drift_metrics"


def metrics(lake):
    return unordered(lake.sql(METRICS)), unordered(lake.sql(DRIFT))


def refresh(lake):
    started = lake.refreshes.start(ORDERS)
    run_refreshes(lake.workspace)
    return lake.refreshes.get(ORDERS, started.id)


@pytest.fixture
def bucket(lake, s3, options, tmp_path):
    """Holds main.sales.orders, which is monitored, and its metric tables."""
    bucket = s3.bucket()
    s3.upload(write_orders(tmp_path / "orders", (4, 3)), f"{bucket}/data/orders")
    lake.schemas.add("main.sales", f"{bucket}/data", storage=f"{bucket}/metrics", storage_options=options)
    lake.monitors.create(ORDERS, time="ts")
    return bucket


def assert_whole(lake, days):
    profile = lake.sql(f"{METRICS} WHERE column_name = 'amount' ORDER BY 1").to_pylist()
    assert [(row["count"], row["avg"]) for row in profile] == [(4, 2.5 * day) for day in days]
    assert lake.sql(f"{DRIFT} WHERE column_name = 'amount'")["avg_delta"].to_pylist() == [-2.5] * (len(days) - 1)


@pytest.mark.parametrize("fault", [503, "drop", "cut"])
def test_a_refresh_rides_out_passing_faults(lake, bucket, proxy, fault):
    proxy.set(fault, "^GET" if fault == "cut" else "", every=5)
    run_refreshes(lake.workspace)
    assert sum(each["fault"] == fault for each in proxy.requests()) > 5
    proxy.set()
    [done] = lake.refreshes.list(ORDERS)
    assert done.state == "SUCCESS", done.message
    assert_whole(lake, (4, 3))


def test_an_outage_fails_clearly_and_the_next_refresh_is_whole(lake, bucket, proxy, s3, tmp_path):
    run_refreshes(lake.workspace)
    before = metrics(lake)
    s3.upload(write_orders(tmp_path / "orders", (2, 1)), f"{bucket}/data/orders")
    outages = [
        (503, r"^GET \S*/data/\S*parquet", "answered 503 Service Unavailable"),
        ("cut", r"^GET \S*/data/\S*parquet", "dropped, on every try"),
        (403, r"^GET \S*/data/\S*json", "Check the credentials"),
        ("drop", r"^PUT \S*parquet", "Could not write"),
        (503, r"^PUT \S*profile\S*json", "answered 503"),
    ]
    for fault, match, words in outages:
        proxy.set(fault, match)
        failed = refresh(lake)
        proxy.set()
        assert failed.state == "FAILED"
        assert words in failed.message
        assert bucket in failed.message
        assert "dummy" not in failed.message
        assert metrics(lake) == before

    proxy.set(503, r"^PUT \S*drift\S*json")  # between the two tables' commits
    assert refresh(lake).state == "FAILED"
    proxy.set()
    assert refresh(lake).state == "SUCCESS"
    assert_whole(lake, (4, 3, 2, 1))


def test_an_incremental_refresh_fetches_no_old_file(lake, bucket, proxy, s3, tmp_path):
    [old] = (file.name for file in (tmp_path / "orders").glob("*.parquet"))
    s3.upload(write_orders(tmp_path / "orders", (2,)), f"{bucket}/data/orders")
    run_refreshes(lake.workspace)
    s3.upload(write_orders(tmp_path / "orders", (1,)), f"{bucket}/data/orders")
    proxy.set()
    assert refresh(lake).state == "SUCCESS"
    assert proxy.requests(r"/data/\S*parquet")
    assert not proxy.requests(old)
    assert_whole(lake, (4, 3, 2, 1))


def test_a_commit_whose_answer_is_lost_counts_once(s3, proxy, options):
    table, rows = Location(f"{s3.bucket()}/t", options), pa.table({"n": [1]})
    for version in (0, 1):
        file = writing.write_file(table, rows)
        proxy.set("lost", r"^PUT \S*json", every=100)
        assert writing.commit(table, rows.schema, [file]) == version == log.latest_version(table)
        assert proxy.requests("^PUT")[0]["fault"] == "lost"
    assert sum(part.rows for part in open_source(table).fragments) == 2


def test_a_rival_commit_is_a_conflict(s3, monkeypatch):
    table, rows = Location(f"{s3.bucket()}/t"), pa.table({"n": [1]})
    writing.commit(table, rows.schema, [writing.write_file(table, rows)])

    def rival(*_):
        monkeypatch.setattr(writing, "_prepare", lambda *_: None)
        writing.commit(table, rows.schema, [writing.write_file(table, rows)])

    monkeypatch.setattr(writing, "_prepare", rival)
    with pytest.raises(writing.CommitConflict):
        writing.commit(table, rows.schema, [writing.write_file(table, rows)])
    assert log.latest_version(table) == 1


def test_health_scans_follow_a_bucket_and_say_when_it_is_down(lake, s3, proxy, options, tmp_path):
    folder = s3.bucket()
    for name in ("a", "b", "c"):
        s3.upload(write_orders(tmp_path / name), f"{folder}/{name}")
    lake.schemas.add("main.sales", folder, storage_options=options | {"max_retries": "0"})
    assert [report.verdict.total.value for report in lake.health.enable("main.sales")] == [12, 12, 12]

    proxy.set(latency=0.2)
    assert lake.health.scan_due() == []
    assert len(proxy.requests("^HEAD")) == 2 * 3
    assert max(each["at_once"] for each in proxy.requests()) > 1
    proxy.set()
    s3.upload(write_orders(tmp_path / "b"), f"{folder}/b")
    assert [(each.table, each.verdict.total.value) for each in lake.health.scan_due()] == [("main.sales.b", 24)]

    proxy.set(503)
    reports = lake.health.scan("main.sales")
    assert [each.status for each in reports] == ["Unknown"] * 3
    assert "answered 503" in reports[0].message
    assert "dummy" not in reports[0].model_dump_json()
