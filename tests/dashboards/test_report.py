"""report.html and the notebook view."""

import subprocess
import sys
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from playwright.sync_api import expect

import limno
from limno.dashboards import report
from limno.dashboards.axis import USUAL_WINDOWS
from tests.dashboards.shop import HOSTILE, HOSTILE_VALUE, everything
from tests.needs import shared
from tests.web.browser import serious_violations

DAYS = [datetime(2024, 3, 1, tzinfo=UTC) + timedelta(days=day) for day in range(12)]
AWKWARD = {
    "float": [np.nan, np.inf, -np.inf, 1.7e308, 5e-324, -1.7e308, 0.0, None, 1, 2, 3, 4],
    "endless": [np.inf] * 12,
    "close": [1e15 + day / 8 for day in range(12)],
    "huge": [2**63 - 1 - 10**17 * day for day in range(12)],
    "decimal": [Decimal(day) / 4 for day in range(12)],
    "nothing": pa.nulls(12, pa.string()),
    "flag": [True, False, None] * 4,
    "bytes": [b"\xff", b""] * 6,
    "date": [date(1, 1, 1), date(9999, 12, 31), None] * 4,
    "list": [[1, 2], [], None] * 4,
    "struct": [{"a b<": day, "c": None if day else "x"} for day in range(12)],
    "": ["", " ", "\x00", "x" * 5000] * 3,
}


@pytest.fixture
def offline(chromium):
    """A page that may not log an error or ask for anything."""
    context, complaints = chromium.new_context(offline=True), []
    context.on("console", lambda message: complaints.append(message.text))
    context.on("weberror", lambda error: complaints.append(str(error.error)))
    context.on("request", lambda request: request.url.startswith(("file:", "data:")) or complaints.append(request.url))
    context.set_default_timeout(90_000)
    yield context.new_page()
    context.close()
    assert not complaints


@pytest.fixture(scope="module")
def result():
    return limno.profile(everything(), time="ts", slices=["region"])


def test_the_report_works_with_no_network(result, offline, tmp_path):
    result.write(tmp_path)
    offline.goto((tmp_path / "report.html").as_uri())
    expect(offline.locator(".heat .drawn").first).to_be_visible()
    assert not serious_violations(offline)
    offline.get_by_role("link", name="region is 'us'").first.click()
    expect(offline.get_by_role("heading", name="amount", exact=True)).to_be_visible()
    offline.go_back()
    offline.get_by_role("link", name=HOSTILE).click()
    expect(offline.get_by_role("rowheader", name=HOSTILE_VALUE, exact=True)).to_be_visible()
    assert offline.locator("img, svg a").count() == 0


def test_a_notebook_draws_it_in_a_frame(result, offline):
    offline.set_content(result._repr_html_())
    frame = offline.frame_locator("iframe")
    frame.get_by_role("link", name="amount", exact=True).click()
    expect(frame.locator("[data-view]:not([hidden]) [data-chart='column.histogram'] .drawn")).to_be_visible()


def test_only_our_own_report_is_replaced(cli, tmp_path):
    pq.write_table(pa.table({"x": [1, 2]}), source := tmp_path / "x.parquet")
    out, html = tmp_path / "out", tmp_path / "out" / "report.html"
    for _ in range(2):
        assert str(html) in cli("profile", source, "--out", out).err
    assert str(tmp_path) not in html.read_text()
    assert cli("profile", source, "--out", out, "--no-report").code == 0
    assert not html.exists()  # it was of the tables that are gone
    html.write_text("<!doctype html>\nmine")
    assert "report.html" in cli("profile", source, "--out", out).err
    assert html.read_text().endswith("mine")


@pytest.mark.parametrize(
    "options", [{}, {"time": "ts"}, {"time": "ts", "granularities": ["1 year"], "slices": ["flag"]}]
)
def test_every_type_and_awkward_value_has_a_page(options):
    table = pa.table(AWKWARD | {"ts": DAYS})
    html = limno.profile(table, baseline=table.slice(6), **options).report().decode()
    assert html.count('data-view="column-') == table.num_columns + 2  # and the struct's fields


def test_a_table_with_no_rows_says_so():
    html = limno.profile(pa.table({"ts": DAYS}).slice(0, 0), time="ts").report()
    assert b"There are no metrics yet" in html


def test_its_size_is_bounded(monkeypatch):
    monkeypatch.setattr(report, "_MOST_WINDOWS", 2 * USUAL_WINDOWS)
    strays = [datetime(1980, 1, 1, tzinfo=UTC), datetime(2200, 1, 1, tzinfo=UTC)]
    times = [*strays, *(DAYS[0] - timedelta(days=day) for day in range(USUAL_WINDOWS + 50))]
    table = pa.table({"ts": times} | {f"x{number}": np.ones(len(times)) for number in range(3)})
    html = limno.profile(table, time="ts").report().decode()
    assert html.count('data-view="column-') == 2
    assert f"in {USUAL_WINDOWS} windows of 1 day: 11 Feb 2022 to 1 Mar 2024" in html


def test_the_flights_report_is_under_10_mb_and_needs_no_plotly_package(tmp_path):
    script = (
        "import sys, limno; limno.profile(sys.argv[1], time='time_hour', slices=['origin'], out=sys.argv[2]); "
        "assert 'plotly' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script, shared("data/tables/flights.parquet"), tmp_path], check=True)
    assert (tmp_path / "report.html").stat().st_size < 10_000_000
    assert (tmp_path / "report.html").read_text().count('data-view="column-') == 19


def test_rows_with_no_model_id_are_judged_and_drawn_with_all_models():
    table = pa.table({"ts": DAYS * 3, "version": ["a"] * 12 + ["b"] * 12 + [None] * 12})
    assert b"36 rows in 12 windows" in limno.profile(table, time="ts", model_id="version").report()
