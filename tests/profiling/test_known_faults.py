"""Ordinary inputs that have broken similar tools."""

import json
from decimal import Decimal
from math import inf, nan

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import limno
from limno.errors import InvalidInput
from tests.oracle import close


def row_of(table, name="x"):
    return next(row for row in table.to_pylist() if row["column_name"] == name)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([2, nan, 8, None], {"num_nulls": 1, "num_nan": 1, "min": 2, "max": 8, "avg": 5}),
        ([1, 3, inf, -inf], {"num_nulls": 0, "num_infinite": 2, "min": -inf, "max": inf, "avg": 2}),
        ([1e9 + 1, 1e9 + 2, 1e9 + 3], {"stddev": 1}),
        ([0.3] * 4 + [0.1 + 0.2] * 4 + [0, 1e8], {"count": 10, "distinct_count": 4, "max": 1e8}),
        ([1e13, 3e13, 5e13], {"stddev": close(4e26**0.5)}),
        (
            pa.array([*map(Decimal, ["0.10", "0.20", "0.60"]), None], pa.decimal128(9, 2)),
            {"avg": close(0.3), "num_nulls": 1},
        ),
        (
            [True, True, True, False, None],
            {"distinct_count": 2, "frequent_items": [{"item": "true", "count": 3}, {"item": "false", "count": 1}]},
        ),
        (pa.array([], pa.float64()), {"count": 0, "max": None, "percent_null": None, "percent_zeros": None}),
        ([[1, 2], [], None], {"num_nulls": 1, "min_size": 0, "max_size": 2}),
    ],
)
def test_profiles(values, expected):
    row = row_of(limno.profile(pa.table({"x": values})).profile)
    assert {name: row[name] for name in expected} == expected


def test_names_with_dots_spaces_and_capitals(tmp_path):
    names = ["unit.price", "Ref No.", "net amount", " qty", "LoadedAt"]
    table = pa.table([[1.5], ["a"], [2], [3], pa.array([0], pa.date32())], names)
    result = limno.profile(
        table, time="loadedat", slices=["Ref No.", "`unit.price` > 1"], model_id="net amount", out=tmp_path
    )
    assert set(result.profile["column_name"].to_pylist()) == {":table", *names}
    assert set(result.profile["net amount"].to_pylist()) == {"*", "2"}


def test_a_column_named_like_a_field_of_a_struct_keeps_its_own_rows():
    rows = limno.profile(pa.table({"a.b": [1], "a": [{"b": 2}], ":table": [3]})).profile.to_pylist()
    assert {row["column_name"]: row["max"] for row in rows} == {
        ":table": None,
        "`a.b`": 1,
        "a": None,
        "a.b": 2,
        "`:table`": 3,
    }


def test_the_mean_of_a_slice():
    rows = limno.profile(pa.table({"g": list("AAB"), "x": [10, 20, 90]}), slices=["g"]).profile.to_pylist()
    assert [(row["count"], row["avg"]) for row in rows if (row["slice_value"], row["column_name"]) == ("A", "x")] == [
        (2, 15)
    ]


def test_json_output_parses_strictly(cli, tmp_path):
    pq.write_table(pa.table({"x": [nan, nan], "y": [inf, 1]}), tmp_path / "odd.parquet")
    rows = json.loads(cli("profile", tmp_path / "odd.parquet", "--format", "json").out, parse_constant=pytest.fail)
    assert [(row["column_name"], row["avg"]) for row in rows] == [("x", None), ("y", 1)]


def test_day_and_month_are_never_swapped_on_some_rows():
    table = pa.table({"when": ["03/04/2024", "25/04/2024"]})
    with pytest.raises(InvalidInput, match=r"03/04/2024.*--time-format"):
        limno.profile(table, time="when")
    windows = limno.profile(table, time="when", time_format="dd/MM/yyyy").profile["window"].to_pylist()
    assert {(window["start"].month, window["start"].day) for window in windows} == {(4, 3), (4, 25)}


NO_NUMBERS = pa.nulls(2, pa.int64())
TWO_SAMPLE = {
    "chi_squared_test": {"statistic": close(11.4286, 1e-5), "pvalue": close(0.0032985, 1e-4)},
    "tv_distance": 0.25,
}


@pytest.mark.parametrize(
    ("baseline", "current", "expected"),
    [
        ([True] * 3 + [False, None], [True] + [False] * 3, {"tv_distance": 0.5}),
        (NO_NUMBERS, [1, 2, 3], {"ks_test": None, "js_distance": None, "percent_null_delta": -100}),
        ([1, 2, 3], [1, 2, 3], {"ks_test": {"statistic": 0, "pvalue": None}}),
        ([1, 2, 3, 4], NO_NUMBERS, {"ks_test": None, "population_stability_index": None, "percent_null_delta": 100}),
        (["a", "b"] * 10, ["a", "b"] * 2 + [None] * 16, {"percent_null_delta": 80}),
        (
            ["on"] * 30,
            ["on"] * 7,
            {"js_distance": 0, "tv_distance": 0, "chi_squared_test": {"statistic": 0, "pvalue": 1}},
        ),
        (["a", "b"] * 20, ["a", "b"] * 15 + ["c"] * 10, TWO_SAMPLE),
        (["a", "b"] * 15 + ["c"] * 10, ["a", "b"] * 20, TWO_SAMPLE),
        (range(1, 101), range(1, 51), {"population_stability_index": close(0.5 * 0.6931472 + 0.45 * 2.3025851, 1e-6)}),
        (["a"] * 5, ["b"] * 5, {"js_distance": close(0.832555, 1e-6)}),
        ([1.0, 5.0] * 50, [1.001, 5.001] * 50, {"wasserstein_distance": close(0.001), "js_distance": None}),
    ],
)
def test_drift(baseline, current, expected):
    row = row_of(limno.profile(pa.table({"x": current}), baseline=pa.table({"x": baseline})).drift)
    assert {name: row[name] for name in expected} == expected


@pytest.mark.parametrize(
    ("problem", "labels", "predictions", "expected"),
    [
        ("classification", [0, 0, 0], [0, 0, 0], {"accuracy_score": 1, "roc_auc_score": None}),
        (
            "classification",
            list("xyzz"),
            list("xyxy"),
            {
                "accuracy_score": 0.5,
                "recall": {"one_vs_all": [("x", 1), ("y", 1), ("z", 0)], "macro": 2 / 3, "weighted": 0.5},
            },
        ),
        ("regression", [10, None, 30], [12, 20, 26], {"mean_average_error": 3, "mean_squared_error": close(10)}),
        ("regression", [10, 20, 30], [12, 20, 26], {"mean_average_error": 2}),
        ("regression", [0, 100], [5, 110], {"mean_absolute_percentage_error": 0.1}),
    ],
)
def test_model_quality(problem, labels, predictions, expected):
    table, proba = pa.table({"y": labels, "p": predictions, "score": [0.1] * len(labels)}), "roc_auc_score" in expected
    result = limno.profile(table, problem=problem, label="y", prediction="p", proba="score" if proba else None)
    assert {name: row_of(result.profile, ":table")[name] for name in expected} == expected


def test_columns_that_differ_only_in_case_are_never_compared_with_each_other():
    table = pa.table({"x": [1], "X": [5]})
    with pytest.raises(InvalidInput, match="'x' and 'X'"):
        limno.profile(table, baseline=table)
    assert row_of(limno.profile(table, baseline=table, exclude=["X"]).drift)["avg_delta"] == 0


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ([1, 2, 2], [2.0, 2.5, nan, 1e300]),
        ([1.0, 2.0, 2.0], [2, 3]),
        ([Decimal("1.00"), *[Decimal(2)] * 2], [2.0, 0.001]),
    ],
)
def test_slices_and_models_match_a_baseline_with_another_type_of_number(ours, theirs):
    table, baseline = (pa.table({"n": values, "version": values}) for values in (ours, theirs))
    drift = limno.profile(table, baseline=baseline, slices=["n"], model_id="version").drift.to_pylist()
    assert [
        (float(row["slice_value"]), row["version"] == "*", row["count_delta"])
        for row in drift
        if row["slice_key"] and row["column_name"] == ":table"
    ] == [(2, True, 1), (2, False, 1)]


def test_a_baseline_may_lack_the_field_of_a_slice():
    table, baseline = pa.table({"s": [{"a": 1, "b": 2}]}), pa.table({"s": [{"a": 1}]})
    drift = limno.profile(table, baseline=baseline, slices=["s.a", "s.b"]).drift
    assert set(drift["slice_key"].to_pylist()) == {None, "s.a"}
