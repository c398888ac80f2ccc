"""Aggregates. Each can also be used over a window. Those that Spark approximates are exact here."""

from collections.abc import Callable
from dataclasses import replace

import pyarrow as pa
from pyarrow.types import is_decimal, is_integer, is_list

from limno.sql import types
from limno.sql.arithmetic import divide_decimals
from limno.sql.casts import cast
from limno.sql.comparisons import sortable
from limno.sql.engine import constants_of
from limno.sql.functions.registry import MANY, Build, Call, function
from limno.sql.types import BIGINT, BOOLEAN, DOUBLE, STRING
from limno.sql.values import Value, commas, fill, literal, typed

_SPREADS = {"std": "stddev_samp", "stddev": "stddev_samp", "variance": "var_samp"}
_LOGIC = {"any": "bool_or", "some": "bool_or", "bool_or": "bool_or", "every": "bool_and", "bool_and": "bool_and"}


def aggregate(
    names: str, fewest: int, most: int | None = None, clauses: tuple[str, ...] = ("DISTINCT",)
) -> Callable[[Build], Build]:
    return function(names, fewest, most, "aggregate", clauses)


def _summable(call: Call) -> Value:
    return call.get(0, "any" if call.get(0).type in types.INTERVALS else "number")


@aggregate("count", 1, MANY)
def _count(call: Call) -> Value:
    values = call.all()
    if len(values) == 1:
        return call.aggregate("count", BIGINT, *values)
    return call.aggregate(
        "count",
        BIGINT,
        Value(f"row({commas(values)})", types.NULL),
        where=" AND ".join(f"{value} IS NOT NULL" for value in values),
    )


@aggregate("approx_count_distinct", 1, 2)
def _count_distinct(call: Call) -> Value:
    return replace(call, is_distinct=True).aggregate("count", BIGINT, call.get(0))


@aggregate("count_if", 1)
def _count_if(call: Call) -> Value:
    return call.aggregate("count", BIGINT, typed(f"CASE WHEN {call.get(0, 'boolean')} THEN true END", BOOLEAN))


@aggregate("sum", 1)
def _sum(call: Call) -> Value:
    dtype = (value := _summable(call)).type
    if is_decimal(dtype):
        dtype = pa.decimal128(min(dtype.precision + 10, types.MAX_DIGITS), dtype.scale)
    elif types.is_number(dtype):
        dtype = BIGINT if is_integer(dtype) else DOUBLE
    return call.aggregate("sum", dtype, value)


@aggregate("try_sum", 1)
def _try_sum(call: Call) -> Value:
    if not is_integer(_summable(call).type):
        return _sum(call)
    return fill("TRY_CAST({0} AS BIGINT)", BIGINT, call.aggregate("sum", pa.decimal128(38, 0), call.get(0)))


@aggregate("avg mean try_avg", 1)
def _avg(call: Call) -> Value:
    dtype = (value := _summable(call)).type
    if is_decimal(dtype):
        result = pa.decimal128(*(min(digits + 4, types.MAX_DIGITS) for digits in (dtype.precision, dtype.scale)))
        return divide_decimals(_sum(call), call.aggregate("count", pa.decimal128(20, 0), value), result)
    mean = call.aggregate("avg", DOUBLE, value)
    if dtype in types.INTERVALS:
        return typed(f"round({mean})", types.DURATION if dtype == types.DAYS else dtype)
    return mean


@aggregate("min max", 1)
def _extreme(call: Call) -> Value:
    if pa.types.is_nested((value := call.get(0)).type):
        return call.aggregate(f"arg_{call.name}", value.type, value, sortable(value))
    return call.aggregate(call.name, value.type, value)


@aggregate("min_by max_by", 2)
def _extreme_by(call: Call) -> Value:
    return call.aggregate(
        f"arg_{call.name[:3]}_null",
        call.get(0).type,
        call.get(0),
        sortable(call.get(1)),
        where=f"{call.get(1)} IS NOT NULL",
    )


@aggregate("first first_value last last_value any_value", 1, 2, ("IGNORE NULLS",))
def _first(call: Call) -> Value:
    value, skips_nulls = call.get(0), call.constant(1, "boolean", call.ignores_nulls)
    if call.has_window:
        name = "last_value" if "last" in call.name else "first_value"
        return call.aggregate(name, value.type, value, tail=" IGNORE NULLS" * skips_nulls)
    return call.aggregate(
        "last" if "last" in call.name else "first",
        value.type,
        value,
        where=f"{value} IS NOT NULL" if skips_nulls else None,
    )


@aggregate(" ".join(_LOGIC), 1)
def _logic(call: Call) -> Value:
    return call.aggregate(_LOGIC[call.name], BOOLEAN, call.get(0, "boolean"))


@aggregate("bit_and bit_or bit_xor", 1)
def _bits(call: Call) -> Value:
    return call.aggregate(call.name, call.get(0, "integer").type, call.get(0, "integer"))


@aggregate("std stddev stddev_samp stddev_pop variance var_samp var_pop", 1)
def _spread(call: Call) -> Value:
    value = call.get(0, "double")
    spread = call.aggregate(_SPREADS.get(call.name, call.name), DOUBLE, value)
    if not call.name.endswith("pop") or is_integer(call.get(0).type):
        return spread
    largest = call.aggregate("max", DOUBLE, Value(f"abs({value})", DOUBLE))
    return typed(f"{spread} + 0 * {largest}", DOUBLE)  # the spread of one NaN is NaN, not 0


@aggregate("skewness kurtosis", 1, clauses=())
def _shape(call: Call) -> Value:
    # From the values themselves, centred: DuckDB's sums of powers lose every digit when the mean is large.
    value = call.get(0, "double")
    values = call.aggregate("list", pa.list_(DOUBLE), value, where=f"{value} IS NOT NULL")
    mean, variance = call.aggregate("avg", DOUBLE, value), call.aggregate("var_pop", DOUBLE, value)
    power, excess = (3, 0) if call.name == "skewness" else (4, 3)
    moment = f"list_avg(list_transform({values}, lambda e: pow(e - {mean}, {power})))"
    return typed(f"{moment} / pow(nullif({variance}, 0), {power / 2}) - {excess}", DOUBLE)


@aggregate("covar_pop covar_samp regr_avgx regr_avgy regr_count regr_sxx regr_sxy regr_syy", 2, clauses=())
def _of_pairs(call: Call) -> Value:
    return call.aggregate(call.name, BIGINT if call.name == "regr_count" else DOUBLE, *call.all("double"))


@aggregate("corr regr_slope regr_intercept regr_r2", 2, clauses=())
def _fit(call: Call) -> Value:
    y, x = call.all("double")
    spread = call.aggregate("regr_sxx", DOUBLE, y, x).sql
    if call.name == "corr":
        spread += f" * {call.aggregate('regr_syy', DOUBLE, y, x)}"
    return typed(f"CASE WHEN {spread} <> 0 THEN {call.aggregate(call.name, DOUBLE, y, x)} END", DOUBLE)


def _quantile(call: Call, name: str, value: Value, shares: Value, dtype: pa.DataType) -> Value:
    if not shares.is_fixed:
        raise call.error("the percentage must be a constant")
    is_many = is_list(shares.type)
    (given,) = constants_of([cast(shares, pa.list_(DOUBLE) if is_many else DOUBLE, call.clock)])
    if not all(share is not None and 0 <= share <= 1 for share in (given or [None] if is_many else [given])):
        raise call.error("the percentage must be between 0 and 1")
    sign = "-" if call.order and call.order[0][1].startswith("DESC") else ""
    if sign:
        value = Value(f"(- {value})", value.type)
    result = call.aggregate(name, pa.list_(dtype) if is_many else dtype, value, Value(repr(given), DOUBLE))
    return typed(f"{sign} {result}", result.type)


@aggregate("percentile", 2)
@aggregate("median", 1)
def _percentile(call: Call) -> Value:
    return _quantile(
        call, "quantile_cont", cast(call.get(0, "number"), DOUBLE, call.clock), call.get(1, default=0.5), DOUBLE
    )


@aggregate("percentile_approx approx_percentile", 2, 3)
def _percentile_approx(call: Call) -> Value:
    value = call.get(0, "any" if call.get(0).type in (*types.TIMES, *types.INTERVALS) else "number")
    return _quantile(call, "quantile_disc", value, call.get(1), value.type)


@aggregate("percentile_cont percentile_disc", 1, clauses=("WITHIN GROUP",))
def _percentile_within(call: Call) -> Value:
    if len(call.order) != 1 or not types.is_number(call.order[0][0].type):
        raise call.error("WITHIN GROUP (ORDER BY ...) must name one number")
    name = call.name.replace("percentile", "quantile")
    return _quantile(call, name, cast(call.order[0][0], DOUBLE, call.clock), call.get(0, "double"), DOUBLE)


@aggregate("mode", 1, clauses=())
def _mode(call: Call) -> Value:
    return call.aggregate("mode", call.get(0).type, call.get(0))


@aggregate("collect_list collect_set array_agg", 1)
def _collect(call: Call) -> Value:
    value, call = call.get(0), replace(call, is_distinct=call.is_distinct or call.name == "collect_set")
    values = call.aggregate("list", pa.list_(value.type), value, where=f"{value} IS NOT NULL")
    return typed(f"coalesce({f'list_sort({values})' if call.is_distinct else values}, [])", values.type)


@aggregate("listagg string_agg", 1, 2, ("DISTINCT", "WITHIN GROUP"))
def _listagg(call: Call) -> Value:
    order = " ORDER BY " + ", ".join(f"{key} {way}" for key, way in call.order) if call.order else ""
    return call.aggregate(
        "string_agg", STRING, call.get(0, "string"), literal(call.constant(1, "string", "")), tail=order
    )


@aggregate("grouping", 1, clauses=())
@aggregate("grouping_id", 1, MANY, clauses=())
def _grouping(call: Call) -> Value:
    return call.aggregate("grouping", types.TINYINT if call.name == "grouping" else BIGINT, *call.all())
