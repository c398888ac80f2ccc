"""+, -, *, /, % and div, with Spark's result types. Division by zero is null."""

from dataclasses import replace
from decimal import Decimal

import pyarrow as pa
from pyarrow.types import is_decimal, is_integer

from limno.errors import InvalidInput
from limno.sql import types
from limno.sql.casts import cast, unify
from limno.sql.clock import Clock
from limno.sql.types import (
    BIGINT,
    DATE,
    DAY,
    DAYS,
    DOUBLE,
    DURATION,
    INTERVALS,
    MONTHS,
    NULL,
    STRING,
    TIMES,
    TIMESTAMP,
    is_number,
)
from limno.sql.values import Value, fill, literal, null, typed


def calculate(operator: str, left: Value, right: Value, clock: Clock) -> Value:
    if {left.type, right.type} & {*TIMES, *INTERVALS}:
        return _with_times(operator, left, right, clock)
    if not all(is_number(side.type) or side.type in (STRING, NULL) for side in (left, right)):
        raise _mismatch(operator, left, right)
    dtype = types.common_type([left.type, right.type])
    if operator == "div":
        if is_decimal(dtype):
            multiple = calculate("-", left, calculate("%", left, right, clock), clock)
            return cast(calculate("/", multiple, right, clock), BIGINT, clock)
        if dtype != NULL and not is_integer(dtype):
            raise _mismatch(operator, left, right)
        dtype, operator = BIGINT, "//"
    elif is_decimal(dtype):
        return _with_decimals(operator, _as_decimal(left), _as_decimal(right))
    elif operator == "/" or dtype in (STRING, NULL):
        dtype = DOUBLE
    left, right = cast(left, dtype, clock), cast(right, dtype, clock)
    return Value(f"({left} {operator} {right if operator in '+-*' else f'nullif({right}, 0)'})", dtype)


def negate(value: Value, clock: Clock) -> Value:
    if value.type in (STRING, NULL):
        value = cast(value, DOUBLE, clock)
    if not is_number(value.type) and value.type not in INTERVALS:
        raise InvalidInput(f"A minus sign needs a number, not a value of type {types.type_name(value.type)}.")
    if value.constant:
        constant = value.constant  # a decimal's own minus would round it to 28 digits
        return literal(constant.copy_negate() if isinstance(constant, Decimal) else -constant, value.type)
    return Value(f"(- {value})", value.type)


def _as_decimal(value: Value) -> Value:
    if value.type == NULL:
        return null(pa.decimal128(1, 0))
    if is_integer(value.type) and value.constant is not None:  # a constant takes only the digits that it needs
        return literal(value.constant, pa.decimal128(len(str(abs(value.constant))), 0))
    return value if is_decimal(value.type) else typed(value.sql, types.as_decimal(value.type))


def _with_decimals(operator: str, left: Value, right: Value) -> Value:
    (p1, s1), (p2, s2) = ((side.type.precision, side.type.scale) for side in (left, right))
    scale = max(s1, s2)
    if operator == "/":
        scale = max(6, s1 + p2 + 1)
        return divide_decimals(left, right, types.bounded_decimal(p1 - s1 + s2 + scale, scale))
    if operator == "%":
        dtype = types.bounded_decimal(min(p1 - s1, p2 - s2) + scale, scale)
        return fill("{0} % nullif({1}, 0)", dtype, left, right)
    if operator == "*":
        digits, scale = p1 + p2 + 1, s1 + s2
        if scale > types.MAX_DIGITS:
            raise InvalidInput("The product has more than 38 decimal places. Cast one side to double or round it.")
    else:
        digits = max(p1 - s1, p2 - s2) + scale + 1
    if digits > 18:  # DuckDB would stay within 64 bits, and overflow
        left = typed(left.sql, pa.decimal128(max(p1, 19), s1))
    return typed(f"{left} {operator} {right}", types.bounded_decimal(digits, scale))


def divide_decimals(left: Value, right: Value, dtype: pa.DataType) -> Value:
    """Divide exactly, in 128-bit integers. DuckDB's own way, through doubles, serves when those overflow."""
    top, bottom = (f"CAST(replace(CAST({{{n}}} AS VARCHAR), '.', '') AS HUGEINT)" for n in (0, 1))
    shift = dtype.scale - left.type.scale + right.type.scale
    top, bottom = (
        f"({side} * CAST('1{'0' * zeros}' AS HUGEINT))"
        for side, zeros in ((top, max(shift, 0)), (bottom, max(-shift, 0)))
    )
    rounded = f"CAST(({top} + sign({{0}}) * (abs({bottom}) // 2)) // {bottom} AS DECIMAL(38, 0))"
    unit = f"CAST('1e-{dtype.scale}' AS DECIMAL(38, {dtype.scale}))"
    name = types.duckdb_type(dtype)
    exact = f"TRY(CAST({rounded} * {unit} AS {name}))"
    return fill(f"CASE WHEN {{1}} <> 0 THEN coalesce({exact}, CAST({{0}} / {{1}} AS {name})) END", dtype, left, right)


def _with_times(operator: str, left: Value, right: Value, clock: Clock) -> Value:
    if operator in "+*" and (right.type in TIMES or (operator == "*" and right.type in INTERVALS)):
        left, right = right, left
    if operator == "-" and {left.type, right.type} <= {*TIMES, STRING, NULL}:
        left, right = unify([left, right], clock)
        return _difference(left, right, clock)
    if operator in "+-" and left.type == STRING and right.type in INTERVALS:
        return cast(_with_times(operator, cast(left, TIMESTAMP, clock), right, clock), STRING, clock)
    if operator in "+-" and left.type == DATE and is_integer(right.type):
        return typed(f"{left} {operator} CAST({right} AS INTEGER)", DATE)
    if operator in "+-" and left.type in TIMES and right.type in INTERVALS:
        return add_interval(left, right if operator == "+" else negate(right, clock), clock)
    if operator in "*/" and left.type in INTERVALS and is_number(right.type):
        sql = f"round({left} {operator} {right if operator == '*' else f'nullif({right}, 0)'})"
        return typed(sql, MONTHS if left.type == MONTHS else DURATION)
    if operator in "+-" and left.type in INTERVALS and right.type in INTERVALS:
        left, right = unify([left, right], clock)
        return Value(f"({left} {operator} {right})", left.type)
    if NULL in (left.type, right.type):
        return null(types.common_type([left.type, right.type]))
    raise _mismatch(operator, left, right)


def _difference(left: Value, right: Value, clock: Clock) -> Value:
    if left.type == DATE:
        return typed(f"({left} - {right}) * {DAY}", DAYS)
    left, right = (cast(side, types.TIMESTAMP_NTZ, clock) for side in (left, right))
    return typed(f"epoch_us({left}) - epoch_us({right})", DURATION)


def add_interval(time: Value, interval: Value, clock: Clock) -> Value:
    """Months and whole days move the calendar, so they keep the time of day when the clocks change."""
    if time.type == DATE and interval.type == DURATION:
        time = cast(time, TIMESTAMP, clock)
    step = "to_months" if interval.type == MONTHS else "to_microseconds"
    if time.type != TIMESTAMP or (clock.zone.utcoffset(None) is not None and interval.type != MONTHS):
        return typed(f"{time} + {step}({interval})", time.type)
    if interval.type == MONTHS:
        return clock.to_instant(add_interval(clock.to_local(time), interval, clock))
    moved = clock.to_instant(
        Value(f"({clock.to_local(Value('{0}', TIMESTAMP))} + to_days(CAST({{1}} // {DAY} AS INTEGER)))", TIMESTAMP)
    )
    template = f"if(abs({{1}}) < {DAY}, {{0}}, {moved}) + to_microseconds({{1}} % {DAY})"
    return fill(template, TIMESTAMP, time, replace(interval, constant=None))


def _mismatch(operator: str, left: Value, right: Value) -> InvalidInput:
    names = f"{types.type_name(left.type)} and {types.type_name(right.type)}"
    return InvalidInput(f"The operator {operator} does not work on {names}. Cast one side or both.")
