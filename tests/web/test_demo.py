"""`limno demo`, and the pages that show it."""

import os
import re
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path
from types import SimpleNamespace

import pyarrow as pa
import pytest
from deltalake import DeltaTable
from playwright.sync_api import expect

from limno.cli.demo.lakehouse import write_lakehouse
from limno.workspace.session import Workspace
from tests.server import eventually
from tests.web.browser import PHONE, overflows, serious_violations

ORDERS = "/tables/main.sales.orders"
PAGES = [
    "/",
    "/incidents/1",
    "/incidents/4",
    "/incidents/5",
    "/catalog/main.sales",
    ORDERS,
    *(f"{ORDERS}/{tab}" for tab in ("quality", "refreshes", "history", "lineage", "permissions")),
    "/tables/main.ml.returns_predictions/profile",
    "/sql",
    "/alerts/new",
    "/rules",
    "/destinations/new",
    "/tokens",
    "/users",
    "/no/such/page",
]


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    """The real command, run by someone who has a workspace of their own."""
    folder = tmp_path_factory.mktemp("demo")
    own = {"LIMNO_HOME": str(folder / "own"), "LIMNO_DATABASE": f"sqlite:///{folder}/own.db", "TMPDIR": str(folder)}
    log, command = folder / "log", [Path(sys.executable).with_name("limno"), "demo", "--no-open"]
    with log.open("w") as output, subprocess.Popen(command, env=os.environ | own, stdout=output, stderr=output) as run:
        try:
            eventually(lambda: "Ctrl-C" in log.read_text() or run.poll() is not None, 240)
            found = re.search(r"(http://[\d.:]+)(/login\S+).*LIMNO_HOME=(\S+)", log.read_text(), re.DOTALL)
            assert found, log.read_text()
            with pytest.MonkeyPatch.context() as patch:
                patch.delenv("LIMNO_DATABASE", raising=False)
                workspace = Workspace(Path(found[3]))
            lake = workspace.as_admin()
            yield SimpleNamespace(
                url=found[1], link=found[2], workspace=workspace, lake=lake, token=lake.tokens.create().secret
            )
            workspace.store.close()
        finally:
            run.terminate()
    assert "Traceback" not in log.read_text(), log.read_text()
    assert not [*folder.glob("own*"), *folder.glob("limno-demo-*")]


def test_it_finds_the_planted_faults_and_nothing_else(demo):
    # The endpoint's log is still being profiled.
    incidents = [
        each for each in demo.lake.incidents.list() if not each.subject.startswith(("endpoint", "main.serving"))
    ]
    found = {(problem.subject, problem.signal.kind) for each in incidents for problem in each.problems}
    planted = {
        ("main.sales.orders", "distribution"),
        ("main.sales.payments", "null_share"),
        ("main.supply.stock_counts", "daily_row_count"),
        ("main.web.page_views", "freshness"),
    }
    assert found >= planted
    assert {table for table, _ in found} == {table for table, _ in planted} | {"main.web.sessions"}
    assert len(incidents) == len(planted)
    assert "endpoint fraud" in [each.subject for each in demo.lake.incidents.list()]


def test_two_clicks_lead_from_an_incident_to_the_slice_that_caused_it(demo, browse):
    page = browse(demo, token=None)
    page.goto(demo.link)
    incident = page.get_by_role("listitem").filter(has_text="main.sales.orders")
    expect(incident).to_contain_text(re.compile(r"amount is [\d,.]+ where region is 'asia_pacific', against [\d.]+"))
    incident.click()
    expect(page.locator(".evidence .chart.drawn")).to_be_visible()
    page.get_by_role("link", name="See this slice").click()
    expect(page.locator("select[name=slice] option:checked")).to_contain_text("asia_pacific")
    expect(page.locator("select[name=column]")).to_have_value("amount")
    expect(page.locator(".chart.drawn").first).to_be_visible()


def test_a_short_load_is_drawn_against_its_band(demo, browse):
    page = browse(demo)
    page.goto("/tables/main.supply.stock_counts/quality")
    chart = page.get_by_role("img", name="Rows that arrived each day")
    expect(chart).to_have_class(re.compile("drawn"))
    low, high, rows, marks = chart.evaluate("chart => chart.data.map(trace => trace.y)")
    assert marks == rows[-1:] == [412]
    assert all(least <= count <= most for least, count, most in zip(low[:-1], rows[:-1], high[:-1], strict=True))


@pytest.mark.parametrize(("theme", "addresses"), [("light", PAGES[::2]), ("dark", PAGES[1::2])], ids=["light", "dark"])
def test_every_page_is_accessible_and_fits_a_phone(demo, browse, theme, addresses):
    page = browse(demo, color_scheme=theme)
    for address in addresses:
        page.set_viewport_size({"width": 1360, "height": 900})
        page.goto(address)
        expect(page.locator("[aria-busy]")).to_have_count(0)
        assert not serious_violations(page), address
        page.set_viewport_size(PHONE)
        assert eventually(lambda: not overflows(page), 20), address  # charts take a moment to shrink


def test_just_after_midnight_no_commit_is_in_the_future_and_deltalake_reads_them_all(tmp_path):
    time = datetime(2026, 3, 1, 0, 0, 30, tzinfo=UTC)
    write_lakehouse(tmp_path, time)
    for folder in tmp_path.glob("*/*"):
        assert next(iter(DeltaTable(folder).history(1)))["timestamp"] <= time.timestamp() * 1000
    log = pa.table(DeltaTable(tmp_path / "ml" / "returns_predictions").scan()).to_pandas()
    unlabelled = log[log.was_returned.isna()].predicted_at.dt.day
    assert sorted(set(unlabelled)) == [26, 27, 28]


def test_it_never_builds_in_a_folder_that_is_in_use(cli, tmp_path):
    (tmp_path / "mine").touch()
    outcome = cli("demo", "--build-only", "--keep", tmp_path)
    assert (outcome.code, "is not empty" in outcome.err) == (2, True)
