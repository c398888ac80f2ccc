from datetime import UTC, date, datetime
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest

from limno.errors import InvalidInput
from limno.spec.alerts import AlertSpec
from limno.workspace.alert_conditions import doubts, judge

MONDAY, TUESDAY = datetime(2026, 5, 18, tzinfo=UTC), datetime(2026, 5, 19, tzinfo=UTC)


def spec(operator=">", threshold=0, **more):
    return AlertSpec.given({"query": "q", "column": "x", "operator": operator, "threshold": threshold} | more)


@pytest.mark.parametrize(
    ("aggregation", "oracle"),
    [
        ("sum", np.sum), ("avg", np.mean), ("median", np.median), ("min", np.min), ("max", np.max), ("count", len),
        ("count_distinct", lambda x: len(set(x))), ("stddev", lambda x: np.std(x, ddof=1)),
    ],
)  # fmt: skip
def test_aggregates_match_numpy(aggregation, oracle):
    values = np.random.default_rng(0).integers(0, 900, 1000)
    table = pa.table({"x": [None, *values.tolist()]})
    assert float(judge(spec(aggregation=aggregation), table).value) == pytest.approx(oracle(values))


@pytest.mark.parametrize(
    ("values", "settings", "state"),
    [
        ([0.2, 0], spec(">=", 0.2), "TRIGGERED"),
        ([0.2, 9], spec("GREATER_THAN", 0.2), "OK"),
        ([Decimal("0.20")], spec("=", 0.2), "TRIGGERED"),
        ([10], spec(">", "9"), "TRIGGERED"),
        (["10"], spec(">", 9), "TRIGGERED"),
        (["Unhealthy"], spec("=", "Unhealthy"), "TRIGGERED"),
        ([True], spec("=", "true"), "TRIGGERED"),
        ([False], spec("!=", False), "OK"),
        ([MONDAY], spec("<", "2026-05-19"), "TRIGGERED"),
        ([date(2026, 5, 18)], spec("=", date(2026, 5, 18)), "TRIGGERED"),
        ([2**53 + 1], spec(">", 2**53), "TRIGGERED"),
        ([2**62, 2**62], spec(">", 0, aggregation="sum"), "TRIGGERED"),
        ([None, 1], spec("!=", 1), "OK"),
        ([float("nan")], spec(">=", 0), "OK"),
        ([None, 1], spec("is null", None), "TRIGGERED"),
        ([None, 1], spec("IS_NOT_NULL", None), "OK"),
        ([{"p": 0.01}], spec("<", 0.05, column="X.p"), "TRIGGERED"),
        ([1, 5], spec("<", None, threshold_column="x", threshold_aggregation="avg"), "TRIGGERED"),
        (pa.array([], pa.int8()), spec(), "ERROR"),
        (pa.array([], pa.int8()), spec(empty_result="ok"), "OK"),
        (pa.array([], pa.int8()), spec("<", 1, aggregation="count"), "TRIGGERED"),
    ],
)
def test_states(values, settings, state):
    assert judge(settings, pa.table({"x": values})).state == state


@pytest.mark.parametrize(
    ("values", "settings", "complaint"),
    [
        ([1], spec(column="xx"), "Did you mean 'x'"),
        (["a"], spec(), "cannot be compared"),
        (["a"], spec(aggregation="sum"), "Cast it"),
        ([{"statistic": 1, "pvalue": 0}], spec(), r"such as x\.pvalue"),
    ],
)
def test_what_cannot_be_judged_says_why(values, settings, complaint):
    with pytest.raises(InvalidInput, match=complaint):
        judge(settings, pa.table({"x": values}))


@pytest.mark.parametrize(
    ("query", "starts", "doubt"),
    [
        ("SELECT * FROM t ORDER BY window", [MONDAY, TUESDAY], "oldest"),
        ("SELECT x FROM t ORDER BY window.start LIMIT 1", None, "oldest"),
        ("SELECT window.end AS w, x FROM t ORDER BY 1 LIMIT 1", None, "oldest"),
        ("SELECT window.end AS w, x FROM t ORDER BY w", None, "oldest"),
        ("SELECT * FROM t", [MONDAY, TUESDAY], "oldest"),
        ("SELECT * FROM t", [TUESDAY, MONDAY], "no ORDER BY"),
        ("SELECT * FROM t ORDER BY window.start DESC", [TUESDAY, MONDAY], None),
        ("SELECT * FROM t ORDER BY window.start DESC", [TUESDAY, TUESDAY], "any may come first"),
        ("SELECT * FROM t ORDER BY window.start DESC, x DESC", [TUESDAY, TUESDAY], None),
        ("SELECT * FROM t ORDER BY x DESC", [MONDAY, TUESDAY], None),
        ("SELECT max(x) AS x FROM t", None, None),
    ],
)
def test_a_first_row_that_is_the_oldest_is_doubted(query, starts, doubt):
    table = pa.table({"window": [{"start": each} for each in starts], "x": [1, 2]} if starts else {"x": [1]})
    assert [doubt in each for each in doubts(spec(), query, table)] == ([True] if doubt else [])


def test_a_newest_window_with_no_value_yet_is_doubted():
    table = pa.table({"window": [{"start": TUESDAY}, {"start": MONDAY}], "x": [None, 0.5]})
    [doubt] = doubts(spec(), "SELECT * FROM t ORDER BY window.start DESC", table)
    assert "x IS NOT NULL" in doubt
