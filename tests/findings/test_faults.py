from datetime import timedelta

import numpy as np
import pytest

from tests.findings.tables import MONDAY, findings_of, gist, only, shop, table_of, where

MODEL = {"problem": "classification", "prediction": "prediction", "label": "label", "model_id": "model"}


def test_nulls_in_one_slice_are_one_finding_with_the_figures():
    columns = shop()
    columns["weight"][where(columns, 30, 0.3, region="us")] = np.nan
    [finding] = findings_of(columns)
    share = 100 * np.isnan(columns["weight"][where(columns, 30, region="us")]).mean()
    assert gist([finding]) == [(30, "null_share", "weight", "us")]
    assert finding.actual == pytest.approx(share)
    assert finding.low <= finding.expected == pytest.approx(2, abs=1)
    assert finding.expected < finding.high < finding.actual
    assert finding.message.startswith(f"weight is null in {share:.0f}% of rows where region is 'us', against ")


@pytest.mark.parametrize(
    ("column", "change", "share"),
    [
        ("amount", lambda values: values * 100, 1),
        ("amount", lambda values: values / 100, 1),
        ("weight", lambda values: values + 10, 1),
        ("weight", lambda values: 50 + 4 * (values - 50), 1),
        ("amount", lambda values: values * 100, 0.3),
        ("amount", lambda values: values * 0, 0.2),
        ("amount", lambda values: values * np.inf, 0.1),
    ],
)
@pytest.mark.parametrize("region", ["eu", None])
def test_a_changed_distribution_names_the_slice_only_if_it_explains_it(column, change, share, region):
    columns = shop(32)
    hit = where(columns, 25, share, **({"region": region} if region else {}))
    columns[column][hit] = change(columns[column][hit])
    assert gist(findings_of(columns)) == [(25, "distribution", column, region)]


def test_one_wild_value_is_no_finding_and_hides_none():
    columns = shop()
    columns["weight"][np.flatnonzero(where(columns, [20, 30], region="eu"))[[0, -1]]] = 1e12
    columns["weight"][where(columns, 30, region="eu")] += 10
    assert gist(findings_of(columns)) == [(30, "distribution", "weight", "eu")]


def test_a_lasting_change_is_reported_until_it_is_the_new_level():
    columns = shop(50)
    columns["amount"][columns["window"] >= 25] *= 100
    assert gist(findings_of(columns)) == [(day, "distribution", "amount", None) for day in range(25, 32)]


def test_a_lasting_change_too_small_for_one_window_is_found_by_several():
    columns = shop(50, rows=100)
    columns["weight"][where(columns, range(40, 50), 0.07)] = np.nan
    assert {(kind, column) for _, kind, column, _ in gist(findings_of(columns, slices=[]))} == {
        ("null_share", "weight")
    }


def test_categories_that_come_and_go():
    columns = shop()
    columns["channel"][where(columns, 20, 0.1, region="asia")] = "kiosk"
    columns["channel"][where(columns, 30, channel="phone")] = "web"
    new, gone = findings = findings_of(columns)
    assert gist(findings) == [(20, "new_category", "channel", "asia"), (30, "vanished_category", "channel", None)]
    assert (new.category, new.expected, gone.category, gone.actual) == ("kiosk", 0, "phone", 0)


def test_a_flood_of_one_value_and_duplicates_in_a_key():
    columns = shop()
    columns["key"] = np.array([f"k{number:07}" for number in range(len(columns["ts"]))], object)
    columns["key"][where(columns, 20, 0.2)] = "unknown"
    twice = np.flatnonzero(where(columns, 30))[:400]
    columns["key"][twice[200:]] = columns["key"][twice[:200]]
    assert [(each.metric, each.category) for each in findings_of(columns)] == [
        ("frequent_items", "unknown"),
        ("percent_distinct", None),
    ]


def test_lost_rows_an_empty_window_and_slices_that_come_and_go():
    columns = shop(50)
    columns["region"][where(columns, 45, 0.05)] = "mars"
    lost = where(columns, 20, 0.5, region="eu") | where(columns, 27) | where(columns, 36, region="asia")
    findings = findings_of(only(columns, ~lost))
    assert gist(findings) == [
        (20, "row_count", ":table", "eu"),
        (27, "row_count", ":table", None),
        (36, "vanished_slice", ":table", "asia"),
        (45, "new_slice", ":table", "mars"),
    ]
    assert (findings[1].actual, findings[1].severity) == (0, "high")


def test_worse_quality_names_the_model_or_the_slice():
    columns = shop()
    columns["prediction"][where(columns, 20, 0.2, model="v2")] ^= 1
    columns["prediction"][where(columns, 30, 0.2, region="us")] ^= 1
    columns["prediction"][where(columns, 35)] = columns["label"][where(columns, 35)]
    findings = findings_of(columns, **MODEL)
    assert [(each.kind, each.slice_value, each.model_id) for each in findings] == [
        ("model_quality", None, "v2"),
        ("model_quality", "us", "*"),
    ]


def test_a_new_model_is_held_to_its_forerunners():
    columns = shop(32)
    columns["model"][where(columns, [30, 31], 0.2)] = "v3"
    assert findings_of(columns, **MODEL) == []
    columns["prediction"][(columns["model"] == "v3") & (columns["channel"] == "app")] ^= 1
    assert [(each.kind, each.model_id) for each in findings_of(columns, **MODEL)] == [("model_quality", "v3")] * 2


def test_regression_errors_and_custom_metrics():
    columns = shop()
    errors = np.random.default_rng(2).normal(0, 1, len(columns["ts"]))
    columns["guess"] = columns["amount"] + errors * np.where(where(columns, 30, region="eu"), 2, 1)
    columns["items"][where(columns, 20)] = np.sort(columns["items"][where(columns, 20)])
    columns["amount"][where(columns, 20)], columns["guess"][where(columns, 20)] = np.sort(
        [columns["amount"][where(columns, 20)], columns["guess"][where(columns, 20)]]
    )
    metrics = [{"name": "revenue", "type": "aggregate", "definition": "avg(items * amount)"}]
    findings = findings_of(columns, problem="regression", prediction="guess", label="amount", metrics=metrics)
    assert gist(findings) == [(20, "custom_metric", ":table", None), (30, "model_quality", ":table", "eu")]
    assert findings[0].message.startswith("revenue is ")


def test_a_column_that_gets_its_first_values_is_one_small_finding():
    columns = shop()
    columns["weight"][columns["window"] < 20] = np.nan
    assert gist(findings_of(columns)) == [(20, "schema", "weight", None)]


def test_with_little_history_the_baseline_decides():
    columns, baseline = shop(2), table_of(shop(1, 2000, seed=1, start=MONDAY - timedelta(90)))
    columns["amount"][where(columns, 0, region="eu")] *= 3
    for options in ({}, {"time": None}):
        [finding] = findings_of(columns, baseline=baseline, **options)
        assert (finding.column_name, finding.slice_value) == ("amount", "eu")
        assert finding.message.endswith(" in the baseline.")


@pytest.mark.parametrize(("granularity", "hours"), [("1 hour", 1), ("1 week", 168)])
def test_other_granularities(granularity, hours):
    step = timedelta(hours=hours)
    columns = shop(60, 400, step=step)
    columns["weight"][where(columns, 50, 0.4, region="eu")] = np.nan
    found = findings_of(only(columns, ~where(columns, 55)), granularities=[granularity])
    assert gist(found, step=step) == [(50, "null_share", "weight", "eu"), (55, "row_count", ":table", None)]
