"""What the charts show, against the raw rows and against their own SQL."""

from dataclasses import replace
from datetime import timedelta

import numpy as np
import pyarrow as pa
import pytest
from scipy.stats import ks_2samp
from sklearn.metrics import accuracy_score, confusion_matrix, recall_score

from limno.dashboards import measures
from limno.errors import InvalidInput
from limno.spec.profile import ProfileSpec
from limno.stats.columns import Kind
from limno.stats.metrics import Metric
from tests.dashboards.shop import DAYS, HOSTILE, HOSTILE_VALUE, YESTERDAY, cells, chart, everything, rows, trace, view

RAW = everything().to_pandas()
RAW["day"] = RAW.ts.dt.floor("D")
BASELINE, LATEST = rows([50] * 5, seed=1).to_pandas(), RAW[RAW.day == YESTERDAY]


@pytest.mark.parametrize(
    "filters",
    [
        {},
        {"view": "columns", "slice": "region is null", "compare": "previous"},
        {"view": "volume", "granularity": "1 week", "model": "v<2>"},
        {"view": "model", "since": YESTERDAY.date() - timedelta(days=5)},
        {"view": "custom", "slice": "items > 7=true"},
        {"column": "amount", "model": "v<2>"},
        {"column": HOSTILE, "slice": f"region={HOSTILE_VALUE}", "compare": "previous", "until": YESTERDAY.date()},
    ],
    ids=lambda filters: "-".join(filters),
)
def test_every_chart_shows_sql_that_gives_its_data(server, shop, filters):
    charts = view(server.lake, shop, **filters).charts
    assert charts
    for drawn in charts:
        assert drawn.sources
        for source, query in zip(drawn.sources, drawn.queries, strict=True):
            answer = server.lake.sql(query).to_pylist()
            assert answer
            assert sorted(map(repr, answer)) == sorted(map(repr, source.records())), query


def test_the_overview_opens_with_the_fault_and_ranks_its_column_first(server, shop):
    overview = view(server.lake, shop)
    change = next(each for each in overview.story.now if each.target["column"] == "amount")
    assert "latest finished window" in overview.story.headline
    assert "region is 'us'" in change.message
    assert change.target["slice"] == "region=us"
    heat = chart(overview, "overview.drift")
    assert heat.labels[0].text == "amount"
    distance = ks_2samp(LATEST.amount.dropna(), BASELINE.amount.dropna()).statistic
    assert heat.figure["data"][0]["z"][0][-2] == pytest.approx(100 * distance, abs=0.01)


def test_a_slice_is_not_told_of_other_slices(server, shop):
    assert not [each for each in view(server.lake, shop, slice="region=eu").story.now if "'us'" in each.message]


def test_a_metric_has_its_values_band_and_findings_and_today_looks_unfinished(server, shop):
    shown = view(server.lake, shop, column="amount", slice="region=us")
    mean, means = chart(shown, "column.avg"), RAW[RAW.region == "us"].groupby("day").amount.mean()
    assert trace(mean, "Mean")["y"] == pytest.approx([*means[:-1], np.nan], rel=1e-4, nan_ok=True)
    assert trace(mean, "Mean (unfinished)")["y"][-1] == pytest.approx(means.iloc[-1], rel=1e-4)
    assert len(mean.figure["layout"]["shapes"]) == 1
    band = trace(mean, "Expected")
    assert band["customdata"][-2] < 50 < band["y"][-2] < 100
    marked = [own for each in shown.charts if each.figure for own in each.figure["data"] if own.get("name") == "High"]
    assert {x for own in marked for x in own["x"]} == {f"{YESTERDAY:%Y-%m-%d}"}


@pytest.mark.parametrize(
    ("compare", "other"), [("baseline", BASELINE), ("previous", RAW[RAW.day == YESTERDAY - timedelta(days=1)])]
)
def test_both_sides_share_bins(server, shop, compare, other):
    drawing = chart(view(server.lake, shop, column="amount", compare=compare), "column.histogram").figure
    middles = np.array(drawing["x"])
    edges = [-np.inf, *(middles[1:] + middles[:-1]) / 2, np.inf]
    for bars, side in zip(drawing["data"], (LATEST, other), strict=True):
        amounts = side.amount.dropna()
        assert bars["y"] == pytest.approx(100 * np.histogram(amounts, edges)[0] / len(amounts), abs=0.11)


def test_top_values_and_slices_are_those_of_the_rows(server, shop):
    shown = view(server.lake, shop, column=HOSTILE)
    top = cells(chart(shown, "column.top"))[HOSTILE_VALUE]
    assert float(top["Baseline"].rstrip("%")) == pytest.approx(
        100 * (BASELINE[HOSTILE] == HOSTILE_VALUE).mean(), abs=0.051
    )
    shares = 100 * (RAW[HOSTILE] == "plain").groupby(RAW.day).mean()
    assert trace(chart(shown, "column.values"), "plain")["y"][:DAYS] == pytest.approx(list(shares[:DAYS]), rel=1e-4)
    slices = cells(chart(view(server.lake, shop, column="amount"), "column.slices"))
    assert float(slices["region = us"]["Mean"]) == pytest.approx(LATEST[LATEST.region == "us"].amount.mean(), rel=1e-3)
    assert int(slices["region = (null)"]["Rows"]) == LATEST.region.isna().sum()


def test_model_quality_by_version_class_and_group(server, shop):
    shown, newer = view(server.lake, shop, view="model"), LATEST[LATEST.version == "v<2>"]
    assert trace(chart(shown, "model.versions"), "v<2>")["y"][-2] == pytest.approx(
        accuracy_score(newer.label, newer.predicted), abs=1e-4
    )
    matrix = [[int(cell.text.split()[0]) for cell in row[1:]] for row in chart(shown, "model.confusion").grid.rows]
    assert matrix == confusion_matrix(LATEST.label, LATEST.predicted).tolist()
    others, group = (recall_score(own.label, own.predicted) for _, own in LATEST.groupby(LATEST["items"] > 7))
    assert trace(chart(shown, "model.equal_opportunity"), "class 1")["y"][-2] == pytest.approx(group - others, abs=1e-4)
    assert trace(chart(shown, "model.accuracy_score"), "Estimated")["y"][-2] == pytest.approx(0.75, abs=0.05)


def test_custom_metrics_are_charted_or_listed(server, shop):
    shown = view(server.lake, shop, view="custom")
    assert trace(chart(shown, "custom.large"), "large")["y"][-2] == pytest.approx(
        (LATEST.amount.dropna() > 60).mean(), abs=1e-4
    )
    assert trace(chart(shown, "custom.growth"), "growth")["y"][-2] == pytest.approx(
        LATEST.amount.mean() - BASELINE.amount.mean(), rel=1e-3
    )
    assert chart(shown, "custom.dearest").grid.rows[1][1].text == "us"


def test_a_new_declaration_needs_no_chart_code(monkeypatch):
    new = Metric(
        "avg_skew", pa.struct({"left": pa.float64(), "statistic": pa.float64()}), Kind.NUMBER, "Lean.", None, "%"
    )
    monkeypatch.setattr(measures, "profile_columns", lambda _: [new, replace(new, name="not_written_yet")])
    found = measures.measures_of(ProfileSpec(), pa.schema({new.name: new.type}), pa.schema({}))
    assert [(each.title, each.unit, each.is_leading) for each in found] == [
        ("Mean skew, left", "%", False),
        ("Mean skew, statistic", "%", True),
    ]


def test_dates_include_both_days(server, shop):
    since, until = (YESTERDAY.date() - timedelta(days=age) for age in (4, 2))
    shown = view(server.lake, shop, column="amount", since=since, until=until)
    assert chart(shown, "column.avg").figure["x"] == [str(since + timedelta(days=days)) for days in range(3)]


@pytest.mark.parametrize(
    ("filters", "reason"),
    [
        ({"until": "2001-01-01"}, "dates"),
        ({"slice": "region=mars"}, "slice"),
        ({"model": "v9"}, "model"),
        ({"column": "nope"}, "column"),
    ],
)
def test_an_empty_view_says_why(server, shop, filters, reason):
    assert reason in view(server.lake, shop, **filters).empty


@pytest.mark.parametrize(
    "filters", [{"slice": "planet=mars"}, {"granularity": "1 year"}, {"since": "soon"}, {"view": "x"}]
)
def test_a_filter_that_cannot_be_met_is_refused(server, shop, filters):
    with pytest.raises(InvalidInput) as refusal:
        view(server.lake, shop, **filters)
    assert refusal.value.field == next(iter(filters))
