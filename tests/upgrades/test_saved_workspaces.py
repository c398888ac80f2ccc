"""What each release stored must open, whole, in this one. Never change a saved workspace."""

import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

import pytest
from deltalake import write_deltalake

import limno
from limno.errors import LimnoError
from tests.profiling.refresh.monitored import rows
from tests.upgrades.save import MADE_IN

ARCHIVES = sorted(Path(__file__).parent.glob("workspace-*.tar.xz"))
DAYS = """SELECT count, is_expired FROM main.shop.log_profile_metrics
    WHERE column_name = ':table' AND slice_key IS NULL AND log_type = 'INPUT' ORDER BY window"""


@pytest.mark.parametrize("archive", ARCHIVES, ids=lambda archive: archive.name)
def test_a_saved_workspace_carries_on(archive, tmp_path, monkeypatch, cli):
    with tarfile.open(archive) as files:
        files.extractall(tmp_path, filter="data")
    with closing(sqlite3.connect(tmp_path / "home" / "workspace.db")) as database, database:
        moved = str(MADE_IN / "lake"), str(tmp_path / "lake")
        database.execute(
            "UPDATE entries SET location = replace(location, ?, ?), folder = replace(folder, ?, ?)", moved * 2
        )
    monkeypatch.setenv("LIMNO_HOME", str(tmp_path / "home"))
    lake = limno.connect()
    assert lake.monitors.get("main.shop.stock").settings.schedule.cron == "0 0 12 * * ?"
    assert [(route.scope, route.recipients[0].name) for route in lake.routes.list()] == [("main.shop", "hook")]
    assert cli("alert", "run").code == cli("health", "scan", "main.shop").code == 0
    assert len(lake.dashboards.list()) == 2

    analyst = lake.workspace.sign_in(cli("token", "create", "analyst").out.strip())
    assert set(analyst.sql("SELECT region FROM main.shop.north").column(0).to_pylist()) == {"north"}
    with pytest.raises(LimnoError):
        analyst.sql("SELECT * FROM main.shop.log")

    for name in ("log", "stock"):
        write_deltalake(tmp_path / "lake" / name, rows([4], 12).drop_columns("id"), mode="append")
    assert cli("refresh", "main.shop.*").code == 0
    assert [tuple(row.values()) for row in lake.sql(DAYS).to_pylist()] == [(12, True)] + [(12, False)] * 4
    drift = (
        "SELECT count_delta, ks_test.statistic AS gap FROM main.shop.stock_drift_metrics WHERE column_name = 'amount'"
    )
    (row,) = lake.sql(drift).to_pylist()
    assert (row["count_delta"], row["gap"] > 0) == (12, True)
