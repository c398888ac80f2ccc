from datetime import UTC, datetime, timedelta

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from scipy import stats

import limno
from limno.findings import Moment, bands, judge, latest_finished
from limno.findings.arithmetic import earlier_median, threshold
from tests.findings.tables import DAY, MONDAY, findings_of, gist, only, profile, shop, table_of, where


@pytest.mark.parametrize("rows", [8, 60, 2000])
def test_sampling_noise_is_quiet_at_any_size(rows):
    findings = findings_of(
        shop(150, rows, seed=rows), problem="classification", prediction="prediction", label="label", model_id="model"
    )
    assert len({each.window for each in findings}) <= 2


def test_a_weekly_pattern_is_expected_and_its_absence_is_not():
    columns = shop(63, weekend=0.4)
    is_weekend = (columns["window"] % 7 >= 5) & (columns["window"] != 54)
    columns["amount"][is_weekend] *= 3
    columns["weight"][is_weekend & where(columns, range(63), 0.3)] = np.nan
    found = [each for each in gist(findings_of(columns)) if each[0] >= 7]
    assert sorted(found) == [(54, "distribution", "amount", None), (54, "null_share", "weight", None)]


def test_weekends_without_rows_are_expected():
    columns = shop(60, weekend=0)
    columns["amount"][where(columns, 42)] *= 100
    assert gist(findings_of(columns)) == [(42, "distribution", "amount", None)]


@pytest.mark.parametrize("zone", ["UTC", "America/New_York"])
@pytest.mark.parametrize("with_baseline", [False, True])
@pytest.mark.parametrize(("granularity", "days"), [("1 day", 100), ("1 hour", 5), ("1 week", 100)])
def test_ids_counters_and_calendar_columns_are_quiet_whatever_their_names(zone, with_baseline, granularity, days):
    def table(start, first_id):
        times = table_of(shop(days, 30_000 // days, start=start))["ts"]
        local, ids = times.cast(pa.timestamp("us", zone)), first_id + np.arange(len(times))
        parts = [part(local) for part in (pc.year, pc.quarter, pc.month, pc.iso_week, pc.day, pc.day_of_week)]
        parts += [pc.strftime(local, form) for form in ("%Y-%m-%d", "%Y-%m", "%A")]
        parts += [
            ids,
            [f"order-{number}" for number in ids],
            times.cast(pa.int64()).to_numpy() / 1e6,
            local.cast(pa.date32()),
        ]
        return pa.table({"ts": times} | {f"c{number}": part for number, part in enumerate(parts)})

    start = datetime(2023, 12, 29 if days < 7 else 4, tzinfo=UTC)
    baseline = table(start - 120 * DAY, 100_000) if with_baseline else None
    result = limno.profile(table(start, 200_000), time="ts", granularities=[granularity], baseline=baseline)
    assert result.findings["message"].to_pylist() == []


def test_a_baseline_a_tenth_the_size_of_a_window_raises_nothing():
    options = {"problem": "classification", "prediction": "prediction", "label": "label", "model_id": "model"}
    for seed in range(3):
        assert findings_of(shop(7, 3000, seed=seed), baseline=table_of(shop(1, 300, seed=9 + seed)), **options) == []


def test_values_that_keep_coming_and_going_become_a_habit():
    columns = shop(80, 400)
    columns["campaign"] = np.char.add("c", (columns["window"] // 10 + columns["items"] % 3).astype(str))
    assert max(day for day, *_ in gist(findings_of(columns))) < 30


def test_labels_that_have_not_come_yet_are_quiet():
    columns = shop()
    columns["label"] = np.where(columns["window"] >= 37, np.nan, columns["label"])
    assert findings_of(columns, problem="classification", prediction="prediction", label="label") == []


def test_an_unfinished_window_is_not_judged():
    columns = shop(30)
    cut_short = profile(only(columns, columns["ts"] < (MONDAY + 29.3 * DAY).timestamp() * 1e6))
    assert (len(cut_short.findings), cut_short.judgements[0].latest.end) == (0, MONDAY + 29 * DAY)
    assert latest_finished(cut_short.metrics, Moment(MONDAY + 20.5 * DAY), "1 day").end == MONDAY + 20 * DAY


def test_empty_windows_after_the_last_row_count_once_they_are_overdue():
    metrics, now = profile(shop(30)).metrics, MONDAY + 33.5 * DAY
    [judgement] = judge(metrics, Moment(now, lambda *_: now - DAY))
    assert gist(judgement.findings) == [(30, "row_count", ":table", None), (31, "row_count", ":table", None)]


def test_stray_rows_far_from_the_rest_change_nothing():
    columns = shop(20)
    columns["ts"][[0, -1]] = 0, (MONDAY + timedelta(days=365_000)).timestamp() * 1e6
    assert findings_of(columns) == []


@pytest.mark.parametrize("seed", range(3))
def test_a_window_is_judged_from_the_past_only(seed):
    columns, random = shop(45, 300, seed=seed), np.random.default_rng(seed)
    columns["amount"][where(columns, random.choice(45, 6))] *= 5
    columns["weight"][where(columns, random.choice(45, 6), 0.3)] = np.nan
    columns["channel"][where(columns, random.choice(45, 3), 0.1)] = "kiosk"
    early = findings_of(only(columns, columns["window"] < 30))
    assert early
    assert early == [each for each in findings_of(columns) if each.window.end <= MONDAY + 30 * DAY]


@pytest.mark.parametrize("rows", [0, 1, 3])
@pytest.mark.parametrize("time", ["ts", None])
def test_next_to_no_rows(rows, time):
    table = table_of(shop(1)).slice(0, rows)
    assert len(limno.profile(table, time=time, slices=["region"], baseline=table).findings) == 0
    assert len(limno.profile(table.select(["ts"]), time=time).findings) == 0


def test_the_bands_are_those_that_findings_are_judged_by():
    columns = shop()
    columns["weight"][where(columns, 30, 0.3, region="us")] = np.nan
    result = profile(columns)
    [finding] = result.judgements[0].findings
    rows = bands(result.metrics, result.moment, "1 day", ["weight", ":table"]).to_pylist()
    assert {"count", "percent_null", "avg", "median", "stddev"} <= {row["metric"] for row in rows}
    [own] = [
        row
        for row in rows
        if (row["start"], row["slice_value"], row["metric"]) == (finding.window.start, "us", "percent_null")
    ]
    assert [own[name] for name in ("expected", "low", "high")] == pytest.approx(
        [finding.expected, finding.low, finding.high]
    )
    assert np.mean([row["low"] <= row["actual"] <= row["high"] for row in rows]) > 0.99


def test_the_arithmetic_against_scipy_and_numpy():
    tests = np.array([1, 10, 1000, 10**6])
    assert threshold(tests) == pytest.approx(stats.norm.isf(0.001 / tests / 2), abs=0.02)
    values = np.random.default_rng(0).random((2, 30))
    medians = [np.quantile(values[:, max(end - 7, 0) : end], 0.5, axis=1, method="lower") for end in range(1, 30)]
    assert earlier_median(values, 7)[:, 1:].T.tolist() == np.array(medians).tolist()
