import json
from datetime import timedelta

import numpy as np
import pytest
from deltalake import DeltaTable, write_deltalake

from limno.errors import InvalidInput, PermissionDenied
from limno.workspace import entries, findings_table, incident_sources, jobs
from tests.findings.tables import DAY, gist, only, shop, table_of, where
from tests.workspace.fixtures import TODAY, run_refreshes, user_with

NAME = "main.shop.orders"
START = TODAY - 30 * DAY


class Orders:
    """Thirty days up to yesterday, written when the test says so, and a clock that it moves."""

    def __init__(self, lake, path, monkeypatch):
        self.lake, self.path, self.columns, self.now = lake, path, shop(30, 600, start=START), TODAY + DAY / 2
        monkeypatch.setattr(jobs, "now", lambda: self.now)

    def write(self, chosen, **options):
        write_deltalake(self.path, table_of(only(self.columns, chosen)), **{"mode": "append"} | options)

    def monitor(self, **settings):
        self.lake.tables.add(NAME, self.path)
        self.lake.monitors.create(NAME, **{"time": "ts", "slices": ["region"], "backfill": "all"} | settings)
        return self.refresh()

    def refresh(self, **options):
        started = self.lake.refreshes.start(NAME, **options)
        run_refreshes(self.lake.workspace)
        self.last = self.lake.refreshes.get(NAME, started.id)
        return self.lake.findings.list(NAME)[::-1]

    def break_weight(self, day, share=0.3):
        self.columns["weight"][where(self.columns, day, share, region="us")] = np.nan

    @property
    def stored(self):
        return DeltaTable(entries.find(self.lake.workspace.store, f"{NAME}_findings").place.uri)


@pytest.fixture
def orders(lake, tmp_path, monkeypatch):
    return Orders(lake, tmp_path / "orders", monkeypatch)


def test_late_rows_change_the_findings_and_a_rebuild_does_not(orders, lake):
    orders.break_weight(25)
    late = where(orders.columns, 20, 0.6, region="eu")
    orders.write(~late)
    assert gist(orders.monitor(), START) == [(20, "row_count", ":table", "eu"), (25, "null_share", "weight", "us")]
    orders.write(late)
    found = orders.refresh()
    assert gist(found, START) == [(25, "null_share", "weight", "us")]
    version = orders.stored.version()
    assert orders.refresh() == orders.refresh(full=True) == found
    assert orders.stored.version() == version
    rows = lake.sql(f"SELECT window.start AS start, kind, slice_key, message FROM {NAME}_findings").to_pylist()
    assert rows == [
        {"start": START + 25 * DAY, "kind": "null_share", "slice_key": "region", "message": found[0].message}
    ]


def test_day_by_day_gives_what_one_refresh_would_in_one_file(orders):
    for day in (25, 27, 29):
        orders.break_weight(day)
    orders.write(orders.columns["window"] < 26)
    orders.now = START + 26 * DAY
    orders.monitor()
    for day in range(26, 30):
        orders.write(where(orders.columns, day))
        orders.now += DAY
        found = orders.refresh()
    assert [each[0] for each in gist(found, START)] == [25, 27, 29]
    assert len(orders.stored.file_uris()) == 1
    assert orders.refresh(full=True) == found


def test_time_alone_makes_a_window_empty_but_only_after_the_usual_lag(orders):
    orders.write(orders.columns["window"] >= 0)
    orders.now = TODAY + DAY + timedelta(minutes=10)
    assert orders.monitor() == []
    orders.now = TODAY + 2.3 * DAY
    assert gist(orders.refresh(), START)[0] == (30, "row_count", ":table", None)
    assert "nothing was read" in orders.last.message


def test_a_refresh_that_dies_before_its_findings_is_completed_by_the_next(orders, monkeypatch):
    orders.break_weight(20)
    late = np.isnan(orders.columns["weight"]) & where(orders.columns, 20)
    orders.write(~late)
    orders.monitor(slices=[])
    orders.write(late)
    with monkeypatch.context() as broken:
        broken.setattr(findings_table, "write_file", lambda *_: open("/"))  # noqa: PTH123, SIM115
        orders.refresh()
    assert orders.last.state == "FAILED"
    assert gist(orders.refresh(), START) == [(20, "null_share", "weight", None)]


def test_retention_keeps_findings_and_raises_none(orders):
    orders.break_weight(12)
    orders.write(orders.columns["window"] >= 0)
    found = orders.monitor()
    DeltaTable(orders.path).delete(f"ts < '{(START + 15.5 * DAY).isoformat()}'")
    assert orders.refresh() == orders.refresh(full=True) == found != []
    assert orders.refresh(purge=True) == []


def test_not_an_issue_holds_until_it_is_much_worse(orders, lake):
    for day, share in ((27, 0.25), (28, 0.25), (29, 1)):
        orders.break_weight(day, share)
    orders.write(orders.columns["window"] < 28)
    orders.now = START + 28 * DAY
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(incident_sources, "RECENT", 5 * DAY)
        orders.monitor()
    [incident] = lake.incidents.list()
    lake.incidents.dismiss(incident.id)
    orders.write(orders.columns["window"] >= 28)
    orders.now = TODAY
    assert gist(orders.refresh(), START) == [(29, "null_share", "weight", "us")]


def test_a_dropped_column_of_a_time_series_is_remembered(orders):
    orders.write(orders.columns["window"] >= 0)
    orders.monitor()
    del orders.columns["weight"]
    orders.write(orders.columns["window"] >= 0, mode="overwrite", schema_mode="overwrite")
    [finding] = orders.refresh()
    assert (finding.severity, finding.message) == ("high", "The column weight, of type double, is gone.")
    assert orders.refresh(full=True) == [finding]


def test_snapshots_are_judged_from_the_second_on(orders):
    orders.write(where(orders.columns, range(5)))
    assert orders.monitor(time=None, backfill=None) == []
    orders.write(where(orders.columns, range(5, 10)), mode="overwrite")
    assert orders.refresh() == []
    orders.break_weight(range(30), 0.6)
    orders.columns["items"] = orders.columns["items"].astype(str)
    orders.write(where(orders.columns, [10, 11]), mode="overwrite", schema_mode="overwrite")
    assert {(each.kind, each.column_name, each.slice_value) for each in orders.refresh()} == {
        ("null_share", "weight", "us"),
        ("schema", "items", None),
        ("row_count", ":table", None),
    }


def test_findings_open_an_incident_and_need_select(orders, lake):
    orders.break_weight(29, 0.6)
    orders.write(orders.columns["window"] >= 0)
    [finding] = orders.monitor()
    assert [finding.message in incident.summary for incident in lake.incidents.list()] == [True]
    reader = user_with(lake, "reader", ("USE_CATALOG", "main"), ("USE_SCHEMA", "main.shop"), ("SELECT", NAME))
    with pytest.raises(PermissionDenied, match="orders_findings"):
        reader.findings.list(NAME)
    with pytest.raises(InvalidInput, match="null_share"):
        lake.findings.list(NAME, kind="nullshare")


def test_the_commands(orders, cli, monkeypatch):
    orders.break_weight(15)
    orders.columns["amount"][where(orders.columns, 29)] *= 100
    orders.write(orders.columns["window"] >= 0)
    orders.monitor()
    listed = cli("findings", NAME, "--format", "json")
    assert [row["kind"] for row in json.loads(listed.out)] == ["distribution", "null_share"]
    assert "weight is null in" in cli("findings", "main.shop.*", "--kind", "null_share").out
    assert cli("findings", NAME, "--since", "3d", "--fail-on", "high").code == 3
    assert cli("findings", NAME, "--since", "3d", "--kind", "null_share", "--fail-on", "low").code == 0
    assert cli("findings", NAME, "--since", "soon").code == 2
    stopped = cli("refresh", NAME, "--fail-on", "high")
    assert (stopped.code, "The median of amount is" in stopped.err) == (3, True)
    once = cli("profile", orders.path, "--time", "ts", "--slice", "region", "--fail-on", "high")
    assert (once.code, "where region is 'us'" in once.out) == (3, True)
    assert cli("profile", orders.path, "--time", "ts", "--exclude", "amount", "--fail-on", "high").code == 0
