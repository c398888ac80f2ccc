import numpy as np
import pyarrow as pa
import pytest

import limno
from tests import oracle

DOUBLE = '{"metadata":{},"name":"output","nullable":true,"type":"double"}'
METRICS = [
    {
        "name": "weighted_error",
        "type": "aggregate",
        "definition": "avg(CASE WHEN {{prediction_col}} = {{label_col}} THEN 0 "
        "WHEN {{prediction_col}} != {{label_col}} AND critical=TRUE THEN 2 ELSE 1 END)",
        "output_data_type": DOUBLE,
    },
    {
        "name": "error_rate_delta",
        "type": "drift",
        "definition": "{{current_df}}.weighted_error - {{base_df}}.weighted_error",
    },
    {
        "name": "squares",
        "type": "aggregate",
        "input_columns": ["x", "z"],
        "definition": "avg(`{{input_column}}` * `{{input_column}}`)",
    },
    {"name": "rms", "type": "derived", "input_columns": ["x"], "definition": "sqrt(squares)"},
    {
        "name": "rms_ratio",
        "type": "drift",
        "input_columns": ["x"],
        "definition": "{{current_df}}.rms / {{base_df}}.rms",
    },
]


def log(seed, rows):
    random = np.random.default_rng(seed)
    columns = {name: random.integers(0, 2, rows) for name in ("p", "y", "version")} | {
        name: random.normal(size=rows) for name in "xz"
    }
    return pa.table(
        {
            "day": pa.array(random.integers(0, 3, rows).astype("datetime64[D]")),
            "critical": random.random(rows) < 0.3,
            **columns,
        }
    )


def weighted_error(rows):
    return np.mean([0 if row["p"] == row["y"] else 2 if row["critical"] else 1 for row in rows])


def rms(rows, column="x"):
    return np.sqrt(np.mean([row[column] ** 2 for row in rows]))


def test_custom_metrics_of_every_group():
    table, baseline = log(0, 400), log(1, 100)
    result = limno.profile(
        table, time="day", slices=["critical"], model_id="version", problem="classification", prediction="p", label="y",
        baseline=baseline, metrics=METRICS,
    )  # fmt: skip

    def members(row, window):
        rows = (
            [own for own in table.to_pylist() if own["day"] == window["start"].date()]
            if window
            else baseline.to_pylist()
        )
        return oracle.groups(rows, {"critical": lambda own: own["critical"]}, "version")[
            row["slice_key"], row["slice_value"], row["version"]
        ]

    for row in result.profile.to_pylist():
        own = members(row, row["window"])
        expected = {
            ":table": {"weighted_error": weighted_error(own)},
            "x": {"squares": rms(own) ** 2, "rms": rms(own)},
            "z": {"squares": rms(own, "z") ** 2},
        }
        expected = {name: pytest.approx(value) for name, value in expected.get(row["column_name"], {}).items()}
        oracle.assert_row(row, expected, ["weighted_error", "squares", "rms"])
    assert len(result.drift) == 5 * 9 * 8
    for row in result.drift.to_pylist():
        current, other = members(row, row["window"]), members(row, row["window_cmp"])
        expected = {
            ":table": {"error_rate_delta": weighted_error(current) - weighted_error(other)},
            "x": {"rms_ratio": rms(current) / rms(other)},
        }
        expected = {name: pytest.approx(value) for name, value in expected.get(row["column_name"], {}).items()}
        oracle.assert_row(row, expected, ["error_rate_delta", "rms_ratio"])


def test_a_metric_is_null_for_a_baseline_that_lacks_its_columns():
    result = limno.profile(
        log(0, 50),
        problem="classification",
        prediction="p",
        label="y",
        baseline=log(1, 50).select(["x", "p"]),
        metrics=METRICS,
    )
    assert (result.drift["error_rate_delta"].drop_null().length(), result.drift["rms_ratio"].drop_null().length()) == (
        0,
        1,
    )


def test_a_metric_that_could_only_be_null_is_refused():
    on_other_rows = {"name": "rms", "type": "derived", "definition": "sqrt(squares)"}
    with pytest.raises(limno.LimnoError, match="only on the rows of x, z"):
        limno.profile(log(0, 5), metrics=[METRICS[2], on_other_rows])
