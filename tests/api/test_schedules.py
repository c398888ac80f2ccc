"""What falls due, in one process, with the clock in the test's hands."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest

from limno import lakehouse_monitoring as lm
from limno.runtime.due import commits, scans, schedules
from limno.workspace import firings, leases
from limno.workspace.session import Workspace
from tests.workspace.fixtures import ORDERS, run_refreshes, write_orders

NOON_IN_CALIFORNIA = {"cron": "0 0 12 * * ? 2098-2099", "timezone": "PST"}


@pytest.fixture
def at(monkeypatch):
    def set_clock(text):
        monkeypatch.setattr(firings, "now", lambda: datetime.fromisoformat(text).replace(tzinfo=UTC))

    return set_clock


def triggers(lake, table=ORDERS):
    run_refreshes(lake.workspace)
    return [refresh.trigger for refresh in lake.refreshes.list(table)][::-1][1:]


def monitor(lake, table=ORDERS, **settings):
    lake.monitors.create(table, time="ts", **settings)
    run_refreshes(lake.workspace)


def test_a_schedule_fires_on_time_and_once_after_downtime(lake, workspace, orders, at):
    monitor(lake, schedule=NOON_IN_CALIFORNIA)
    for time, count in [
        ("2098-01-01 19:59:59", 0),
        ("2098-01-01 20:00:00", 1),
        ("2098-01-01 20:00:01", 0),
        ("2098-07-01 12:00:00", 1),  # half a year was missed
        ("2098-07-01 18:59:59", 0),
        ("2098-07-01 19:00:00", 1),  # daylight saving
    ]:
        at(time)
        assert schedules.run(workspace) == count, time
        run_refreshes(workspace)
    assert triggers(lake) == ["SCHEDULE"] * 3


def test_a_paused_schedule_does_not_fire_and_another_change_loses_no_firing(lake, workspace, orders, at):
    monitor(lake, schedule=NOON_IN_CALIFORNIA | {"paused": True})
    at("2098-01-02 00:00")
    assert schedules.run(workspace) == 0
    lake.monitors.update(ORDERS, schedule=NOON_IN_CALIFORNIA)
    assert schedules.run(workspace) == 1
    lake.monitors.update(ORDERS, assets_dir="/elsewhere")
    assert schedules.run(workspace) == 0
    lake.monitors.update(ORDERS, assets_dir="/back")
    at("2098-01-03 00:00")
    assert schedules.run(workspace) == 1


def test_each_firing_goes_to_one_of_several_schedulers(lake, workspace, orders, at):
    monitor(lake, schedule=NOON_IN_CALIFORNIA, refresh_on_commit=True)
    others = [Workspace(workspace.home) for _ in range(6)]
    with ThreadPoolExecutor(len(others)) as pool:
        write_orders(orders)
        assert sum(pool.map(commits.run, others)) == 1
        for day in range(2, 6):
            at(f"2098-01-0{day} 00:00")
            assert sum(pool.map(schedules.run, others)) == 1


def test_commits_trigger_one_refresh_each_time_even_if_it_fails(lake, workspace, orders):
    monitor(lake, refresh_on_commit=True)
    assert commits.run(workspace) == 0
    write_orders(orders)
    write_orders(orders)
    assert [commits.run(workspace), commits.run(workspace)] == [1, 0]
    assert triggers(lake) == ["DATA_CHANGE"]
    assert commits.run(workspace) == 0

    shutil.rmtree(orders)
    assert commits.run(workspace) == 0
    for _ in range(3):  # made anew, and at the same version
        write_orders(orders)
    assert commits.run(workspace) == 1
    for file in orders.glob("*.parquet"):
        file.unlink()
    run_refreshes(workspace)
    assert lake.monitors.get(ORDERS).failure
    assert commits.run(workspace) == 0


def test_a_view_follows_the_commits_of_the_tables_under_it(lake, workspace, orders):
    lake.views.create("main.sales.large", "SELECT * FROM orders WHERE amount > 1")
    lake.views.create("main.sales.large_eu", "SELECT * FROM large WHERE region = 'eu'")
    monitor(lake, "main.sales.large_eu", refresh_on_commit=True)
    commits.run(workspace)
    run_refreshes(workspace)
    assert commits.run(workspace) == 0
    write_orders(orders)
    assert commits.run(workspace) == 1


def test_one_process_scans_at_a_time_and_a_silent_one_is_replaced(lake, workspace, orders, monkeypatch):
    lake.health.enable("main.sales", scan=False)
    other = {"name": "health scans", "holder": "1@another-machine", "heard_at": datetime.now(UTC)}
    workspace.store.write(leases.leases.insert().values(other))
    assert scans.run(workspace) == 0
    monkeypatch.setattr(leases, "LEASE", timedelta(0))
    assert [scans.run(workspace), scans.run(workspace)] == [1, 0]
    write_orders(orders)
    assert scans.run(workspace) == 1


def test_run_due_does_one_pass_with_no_server(lake, orders, cli, at):
    monitor(lake, schedule=NOON_IN_CALIFORNIA)
    assert (outcome := cli("run-due")).code == 0
    assert outcome.err == ""

    lake.health.enable("main.sales", scan=False)
    write_orders(orders)
    at("2098-01-02 00:00")
    assert (outcome := cli("run-due")).code == 0
    assert "1 schedule" in outcome.err
    assert "1 health scan" in outcome.err
    assert lake.monitors.get(ORDERS).source_version == 1


def test_saving_a_schedule_says_that_nothing_runs_it(lake, orders, cli, caplog, tmp_path):
    monitor(lake)
    assert "limno run-due" not in cli("monitor", "update", ORDERS, "--slice", "region").err
    assert "limno run-due" in cli("monitor", "update", ORDERS, "--schedule", "0 0 12 * * ?").err
    (tmp_path / "all.yaml").write_text(cli("export").out)
    assert "limno run-due" not in cli("monitor", "update", ORDERS, "--pause").err
    assert "limno run-due" in cli("apply", tmp_path / "all.yaml").err
    lm.update_monitor(ORDERS, {"schedule": lm.MonitorCronSchedule("0 0 6 * * ?", "UTC")})
    assert "limno run-due" in caplog.text
