from collections import Counter
from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

import limno
from benchmarks import faults
from tests.needs import shared


@pytest.fixture(autouse=True)
def data():
    shared("data/tables/flights.parquet")
    shared("data/inference")


def test_the_blizzard_is_among_the_worst_days_of_the_flights_and_few_days_have_findings():
    result = limno.profile(faults.flights(), **faults.FLIGHTS)
    assert "judgements" not in vars(result)  # nothing is judged until it is read
    worst = {}
    for finding in result.findings.sort_by([("score", "descending")]).to_pylist():
        worst.setdefault(finding["window"]["start"].date(), finding)
    blizzard = [worst[day] for day in list(worst)[:5] if day in (date(2013, 2, 8), date(2013, 2, 9))]
    assert f"null in {blizzard[0]['actual']:.0f}% of rows" in blizzard[0]["message"]
    assert len(worst) <= 36


def test_flights_dealt_at_random_are_quiet():
    assert len(faults.flagged_windows(limno.profile(faults.dealt_at_random(0), **faults.FLIGHTS).findings)) <= 3


def test_planted_faults_are_found_and_their_slice_is_named():
    planted, results = [], []
    for seed in (0, 1):
        for (table, own), options in (
            (faults.flights_with_faults(seed, each=8), faults.FLIGHTS),
            (faults.car_loan_with_flips(seed, 7), faults.CAR_LOAN | {"granularities": ["1 week"]}),
        ):
            planted += own
            results += faults.caught(own, limno.profile(table, **options).findings)
    found, named = np.sum(results, axis=0)
    assert found >= 0.9 * len(planted)
    assert named >= 0.9 * found
    hits = Counter(fault.name for fault, (is_found, _) in zip(planted, results, strict=True) if is_found)
    assert all(hits[name] >= 0.8 * count for name, count in Counter(fault.name for fault in planted).items())


@pytest.mark.parametrize("granularity", ["1 day", "1 week", "1 month"])
def test_the_rise_in_nulls_and_the_unseen_category_of_car_loan_dq(granularity):
    findings = limno.profile(faults.car_loan("car_loan_dq"), time="timestamp", granularities=[granularity]).findings
    assert {(row["kind"], row["column_name"], row["category"]) for row in findings.to_pylist()} >= {
        ("null_share", "salary_range", None),
        ("null_share", "driver_tenure", None),
        ("new_category", "size_of_downpayment", "50%"),
    }


def test_estimated_scores_stand_in_for_labels_that_have_not_come():
    census = pq.read_table(shared("data/inference/census_ma_employment.parquet"))
    is_reference = pc.equal(census["period"], "reference")
    census = census.select(["employed", "prediction", "predicted_probability"])
    live = census.filter(pc.invert(is_reference))
    live = live.append_column("ts", pa.array(np.arange(len(live), dtype=np.int32) // 5000, pa.date32()))
    options = {"time": "ts", "problem": "classification", "prediction": "prediction", "label": "employed"}
    options |= {"proba": ["predicted_probability"], "baseline": census.filter(is_reference)}

    def quality(table):
        rows = limno.profile(table, **options).findings.to_pylist()
        own = [row for row in rows if row["kind"] == "model_quality"]
        return [((row["window"]["start"].date() - date(1970, 1, 1)).days, "estimated" in row["message"]) for row in own]

    assert quality(faults.replaced(live, "employed", pa.nulls(len(live)))) == [(27, True), (28, True)]
    assert quality(live) == [(27, False), (28, False)]
