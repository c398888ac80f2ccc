"""A query's result as a chart."""

from datetime import UTC, datetime
from decimal import Decimal
from zoneinfo import ZoneInfo

import pyarrow as pa

from limno.dashboards.queried import drawn
from limno.dashboards.rendering import render_chart
from limno.spec.dashboards import QueryChart


def chart(kind, **columns):
    return drawn(QueryChart(title="T", query="Q", kind=kind), pa.table(columns), ZoneInfo("Asia/Tokyo"))


def series(shown):
    return {trace["name"]: (trace["x"], trace["y"]) for trace in shown.figure["data"]}


def test_a_text_column_splits_lines_which_run_in_order_on_the_profiles_clock():
    first, second = (datetime(2026, 1, day, tzinfo=UTC) for day in (1, 2))
    shown = chart("line", day=[second, first, first, None], region=["eu", "eu", None, "eu"], rows=[2, 1, 3, 4])
    assert series(shown) == {
        "eu": (["2026-01-01 09:00:00", "2026-01-02 09:00:00"], [1, 2]),
        "(null)": (["2026-01-01 09:00:00"], [3]),
    }


def test_bars_keep_the_querys_order_and_codes_stay_text():
    shown = chart("bar", code=["10", "9"], low=[Decimal("1.5"), Decimal(2)], high=[3.0, 4.0])
    assert series(shown) == {"low": (["10", "9"], [1.5, 2]), "high": (["10", "9"], [3, 4])}
    assert shown.figure["layout"]["xaxis"]["type"] == "category"


def test_a_table_shows_nested_values_as_text_and_says_when_it_is_cut():
    html = render_chart(chart("table", **{"<b>": [{"a": ["<i>"]}] * 101}))
    assert "<b>" not in html
    assert html.count("&lt;i&gt;") == 100
    assert "the first 100 rows" in html
    assert "no rows" in render_chart(chart("line", x=[], y=[]))
