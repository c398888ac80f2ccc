"""Backing a workspace up, restoring it, and moving it to PostgreSQL, as docs/operations.md says."""

import shutil
import subprocess

import pytest

from limno.errors import InvalidState
from limno.workspace import leases
from limno.workspace.session import Workspace
from tests.postgres import program
from tests.workspace.fixtures import ORDERS, run_refreshes, user_with, write_orders


def set_up(workspace, folder):
    """Return a reader's token."""
    lake = workspace.as_admin()
    lake.tables.add(ORDERS, write_orders(folder, (3, 2)))
    lake.monitors.create(ORDERS, time="ts", schedule={"cron": "0 0 12 * * ?"})
    run_refreshes(workspace)
    lake.health.enable("main.sales")
    lake.alerts.create("late", query="SELECT 1 AS n", column="n", operator=">", threshold=5)
    user_with(lake, "ana", ("USE_CATALOG,USE_SCHEMA,SELECT", "main"))
    return lake.tokens.create("ana").secret


def days(lake):
    return len(lake.sql(f"SELECT 1 FROM {ORDERS}_profile_metrics WHERE column_name = ':table'"))


def assert_carries_on(workspace, token, folder):
    lake = workspace.as_admin()
    assert days(workspace.sign_in(token)) == 2
    assert [alert.name for alert in lake.alerts.list()] == ["late"]
    write_orders(folder, (1,))
    refresh = lake.refreshes.start(ORDERS)
    run_refreshes(workspace)
    assert lake.refreshes.get(ORDERS, refresh.id).windows == 1
    assert days(lake) == 3
    assert [report.verdict.total.value for report in lake.health.scan(ORDERS)] == [12]
    assert lake.users.create("ben").id > lake.users.get("ana").id


def test_a_copy_of_a_home_uses_its_own_tables(workspace, tmp_path):
    token = set_up(workspace, tmp_path / "orders")
    shutil.copytree(workspace.home, tmp_path / "restored")
    assert_carries_on(Workspace(tmp_path / "restored"), token, tmp_path / "orders")
    assert days(workspace.as_admin()) == 2


def test_a_workspace_moves_to_postgresql_and_survives_a_dump(workspace, postgres, tmp_path, monkeypatch):
    token, home = set_up(workspace, tmp_path / "orders"), workspace.home
    with postgres.database("template0") as url:
        monkeypatch.setenv("LIMNO_DATABASE", url)
        with leases.held(workspace.store, "a server"), pytest.raises(InvalidState, match="Stop its server first"):
            Workspace()
        workspace.store.close()
        assert days(Workspace().sign_in(token)) == 2
        assert not list(home.glob("workspace.db*"))
        subprocess.run([program("pg_dump"), "--format=custom", f"--file={tmp_path}/dump", url], check=True)
    with postgres.database("template0") as url:
        subprocess.run([program("pg_restore"), "--no-owner", f"--dbname={url}", f"{tmp_path}/dump"], check=True)
        monkeypatch.setenv("LIMNO_DATABASE", url)
        assert_carries_on(Workspace(), token, tmp_path / "orders")
