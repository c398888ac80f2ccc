"""Figures that other people printed, from public data."""

import csv
import json
from datetime import UTC, datetime
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

import limno
from tests.needs import SHARED, shared


def published(name):
    with shared(f"data/published/{name}").open() as file:
        return list(csv.DictReader(file))


def test_the_spark_profile_of_flights():
    flights = shared("data/tables/flights.parquet")
    snapshot = {row["column_name"]: row for row in limno.profile(flights).profile.to_pylist()}
    pooled = {
        row["column_name"]: row
        for row in limno.profile(flights, time="time_hour", granularities="1 month").summary().to_pylist()
    }
    for figures in published("flights_summary.csv"):
        for row in (snapshot[figures["column"]], pooled[figures["column"]]):
            assert (row["count"] + row["num_nulls"], row["num_nulls"]) == (int(figures["rows"]), int(figures["nulls"]))
            for ours, theirs in {"min": "min", "max": "max", "avg": "mean", "stddev": "sample_stddev"}.items():
                assert row[ours] == (pytest.approx(float(figures[theirs]), abs=1e-6) if figures["mean"] else None)
        if figures["distinct"]:
            assert snapshot[figures["column"]]["distinct_count"] == int(figures["distinct"])


MODELS = {
    "car_loan": {"problem": "classification", "label": "repaid", "prediction": "y_pred", "proba": "y_pred_proba"},
    "car_price": {"problem": "regression", "label": "y_true", "prediction": "y_pred"},
}
# Their other figures have other definitions: an interpolated median, and Jensen-Shannon on bins.
OURS = {
    "kolmogorov_smirnov": lambda row: row["ks_test"]["statistic"],
    "roc_auc": lambda row: row["roc_auc_score"]["one_vs_one"]["macro"],
    "f1": lambda row: dict(row["f1_score"]["one_vs_all"])["1"],
    "precision": lambda row: dict(row["precision"]["one_vs_all"])["1"],
    "recall": lambda row: dict(row["recall"]["one_vs_all"])["1"],
    "specificity": lambda row: dict(row["recall"]["one_vs_all"])["0"],
    "accuracy": "accuracy_score",
    "mae": "mean_average_error",
    "mape": "mean_absolute_percentage_error",
    "mse": "mean_squared_error",
    "rmse": "root_mean_squared_error",
    "avg": "avg",
    "std": "stddev",
}


@cache
def chunk(dataset, period, first, last):
    table = pq.read_table(shared(f"data/inference/{dataset}.parquet"))
    rows, reference = (table.filter(pc.field("period") == name) for name in (period, "reference"))
    result = limno.profile(rows.slice(first, last - first + 1), baseline=reference, **MODELS[dataset])
    own = result.profile.filter(pc.field("log_type") == "INPUT").drop_columns("quantiles")
    return [{row["column_name"]: row for row in table.to_pylist()} for table in (own, result.drift)]


def test_the_figures_in_nannymls_tutorials():
    checked = 0
    for figure in published("nannyml_docs_figures.csv"):
        ours = OURS.get(figure["metric"])
        if ours and figure["kind"] != "estimated":
            profile, drift = chunk(
                figure["dataset"], figure["period"], int(figure["first_row"]), int(figure["last_row"])
            )
            row = (drift if figure["kind"] == "drift" else profile)[figure["column"] or ":table"]
            binning = 0.000201 if "binned" in figure["recomputed"] else 0
            assert (ours(row) if callable(ours) else row[ours]) == pytest.approx(
                float(figure["value"]), rel=1e-5, abs=binning
            ), figure
            checked += 1
    assert checked == 340


def test_the_drop_in_the_census_models_auc():
    table = pq.read_table(
        shared("data/inference/census_ma_employment.parquet"), filters=pc.field("period") == "analysis"
    )
    table = table.select(["employed", "prediction", "predicted_probability"])
    table = table.append_column("chunk", pa.array((np.arange(len(table)) // 5000).astype("datetime64[D]")))
    result = limno.profile(
        table,
        time="chunk",
        problem="classification",
        label="employed",
        prediction="prediction",
        proba="predicted_probability",
    )
    areas = [round(area["one_vs_one"]["macro"], 3) for area in result.profile["roc_auc_score"].drop_null().to_pylist()]
    assert areas[27:29] == [0.803, 0.864]
    assert all(0.896 <= area <= 0.914 for area in areas[:27] + areas[29:])


def as_number(value):
    if isinstance(value, str) and value[4:5] == "-":
        time = datetime.fromisoformat(value)
        return time.replace(tzinfo=time.tzinfo or UTC).timestamp()
    return float(value)


@pytest.mark.parametrize(
    "name", sorted(path.parent.name for path in SHARED.glob("delta-tables/*/expected.json")) or ["absent"]
)
def test_the_delta_formats_own_tables(name):
    expected = json.loads(shared(f"delta-tables/{name}/expected.json").read_text())
    rows = {row["column_name"]: row for row in limno.profile(shared(f"delta-tables/{name}")).profile.to_pylist()}
    assert (rows[":table"]["count"], rows[":table"]["logging_table_commit_version"]) == (
        expected["row_count"],
        expected["version"],
    )
    for column, figures in expected["columns"].items():
        row = rows[column]
        assert row["num_nulls"] == figures["nulls"]
        assert row["distinct_count"] == figures.get("distinct", row["distinct_count"])
        if figures.get("min") is not None and figures["type"] not in ("string", "boolean", "binary"):
            assert (row["min"], row["max"]) == pytest.approx(
                (as_number(figures["min"]), as_number(figures["max"])), rel=1e-15
            )
        if figures.get("sum") is not None:
            assert row["avg"] * row["count"] == pytest.approx(figures["sum"])
