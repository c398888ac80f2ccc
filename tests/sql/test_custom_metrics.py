import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pytest

from limno.errors import InvalidInput
from limno.spec.profile import ProfileSpec
from limno.sql.custom_metrics import compile_metrics
from limno.sql.expressions import compile_expression

HOSTILE = "a`) + 1 --{{x}}'"
TABLE = pa.table({"x": [1.0, 2.0, 6.0], HOSTILE: [10, 20, 60], "s": [{"k": 3}] * 3, "g": ["a", "b", None]})
BUILT_IN = pa.schema([("column_name", pa.string()), ("count", pa.int64())])
LAYERS = [np.array([0, 0, 0], np.int32), np.array([2, 1, -1], np.int32)]


def metric(name, definition, kind="aggregate", columns=("x",)):
    return {"name": name, "type": kind, "definition": definition, "input_columns": columns}


def compiled(*metrics):
    return pickle.loads(pickle.dumps(compile_metrics(ProfileSpec(metrics=metrics), TABLE.schema, BUILT_IN)))


def test_aggregates_by_group_whatever_the_column_is_called():
    names = ["x", HOSTILE, "s.k"]
    metrics = compiled(metric("m", "(avg(`{{input_column}}`) + avg({{input_column}})) / 2", columns=names))
    assert metrics.columns_for(["s.k"]) == ["s"]
    found = metrics.aggregate(lambda: [(TABLE, LAYERS)], names, len(LAYERS), 4)
    assert [found[name]["m"].to_pylist() for name in names] == [[3, 2, 1, None], [30, 20, 10, None], [3, 3, 3, None]]
    baseline = TABLE.drop_columns("x")
    assert (
        metrics.for_schema(baseline.schema)
        .aggregate(lambda: [(baseline, LAYERS)], ["x"], len(LAYERS), 3)["x"]["m"]
        .null_count
        == 3
    )


def test_derived_and_drift_metrics_fill_only_their_rows():
    metrics = compiled(
        metric("b", "A / count", "derived"),
        metric("a", "variance + 1", "derived"),
        metric("variance", "variance(x)"),
        metric("change", "{{current_df}}.b - `{{base_df}}`.count", "drift"),
    )
    rows = metrics.derive(pa.table({"column_name": ["x", "g"], "count": [2, 2], "variance": [7.0, 7.0]}))
    assert rows["b"].to_pylist() == [4, None]
    assert metrics.drift(rows, rows)["change"].to_pylist() == [2, None]


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (metric("m", "(SELECT max(x) FROM other)"), "subqueries"),
        (metric("m", "x + 1"), "neither aggregated"),
        (metric("m", "1"), "does not aggregate"),
        (metric("m", "m + 1", "derived"), "depends on itself"),
        (metric("COUNT", "sum(x)"), "taken by a built-in"),
        (metric("m", "sum(x)", columns=["xx"]), "Did you mean 'x'"),
        (metric("m", "sum({{label_col}})"), "not defined"),
        (metric("m", "sum({{ input_column.__class__ }})"), "may use only"),
        (metric("m", "{% include 'file' %}"), "may use only"),
    ],
)
def test_bad_metrics_are_refused_by_name(bad, message):
    with pytest.raises(InvalidInput, match=f"Custom metric '{bad['name']}'.*{message}"):
        compiled(bad)


def test_a_slice_pickles_and_runs_in_threads_on_dictionaries():
    expression = pickle.loads(pickle.dumps(compile_expression("G = 'a' AND s.k > 2", TABLE.schema)))
    table = pa.table({"s": TABLE["s"], "g": TABLE["g"].dictionary_encode()})
    assert set(expression.columns) == {"g", "s"}
    with ThreadPoolExecutor(4) as pool:
        assert [one.to_pylist() for one in pool.map(expression.evaluate, [table] * 8)] == [[True, False, None]] * 8


@pytest.mark.parametrize("text", ["sum(x)", "rand() < 1", "current_date()", "rank() OVER (ORDER BY x)", "(SELECT 1)"])
def test_a_slice_depends_on_its_row_alone(text):
    with pytest.raises(InvalidInput, match="not allowed"):
        compile_expression(text, TABLE.schema)
