"""Comparisons, which also note what they tell about stored columns, so that files can be skipped."""

from collections.abc import Sequence
from dataclasses import replace

import pyarrow as pa
from pyarrow.types import is_integer, is_list, is_map, is_struct

from limno.errors import InvalidInput
from limno.sql import types
from limno.sql.casts import cast, unify
from limno.sql.clock import Clock
from limno.sql.types import BOOLEAN, DOUBLE, STRING, is_number
from limno.sql.values import Comparison, Value, commas, each, field, let, pack

NULL_SAFE = "IS NOT DISTINCT FROM"
_MIRRORED = {"=": "=", "<": ">", "<=": ">=", ">": "<", ">=": "<="}


def comparable(values: Sequence[Value], clock: Clock) -> list[Value]:
    """Cast values to one type. Text that is compared with a number and is no number becomes null, not an error.

    So `model_id = 1` picks one model from a text column that also holds `*`.
    """
    if any(value.type == types.VARIANT for value in values):
        values = [cast(value, STRING, clock) if value.type == types.VARIANT else value for value in values]
    numbers = [value for value in values if is_number(value.type)]
    if numbers and any(value.type == STRING for value in values):
        exact = all(is_integer(number.type) for number in numbers)
        is_long = any(number.type == types.BIGINT for number in numbers)
        dtype = pa.decimal128(38, 18) if exact and is_long else DOUBLE  # a double would merge neighbouring ids
        return [cast(value, dtype, clock, safe=True) for value in values]
    if numbers and any(value.type == BOOLEAN for value in values):  # as Spark without ANSI reads `flag = 1`
        values = [cast(value, types.INT, clock) if value.type == BOOLEAN else value for value in values]
    values = unify(values, clock)
    if is_map(values[0].type):
        raise InvalidInput("Maps cannot be compared. Compare their entries or values.")
    return values


def compare(operator: str, left: Value, right: Value, clock: Clock) -> Value:
    is_null_safe_with_text = operator == NULL_SAFE and {left.type, right.type} > {STRING}
    if is_null_safe_with_text and is_number(types.common_type([left.type, right.type])):
        equal = compare("=", left, right, clock)  # text that is no number is still not null
        return Value(f"coalesce({equal}, {left} IS NULL AND {right} IS NULL)", BOOLEAN)
    left, right = comparable([left, right], clock)
    if operator in ("<", "<=", ">", ">="):
        left, right = sortable(left), sortable(right)
    result = Value(f"({left} {operator} {right})", BOOLEAN)
    if operator in _MIRRORED:
        return replace(result, implies=_implied(left, operator, [right]) + _implied(right, _MIRRORED[operator], [left]))
    return result


def sortable(value: Value) -> Value:
    """Return what sorts as the value does in Spark, where a null inside a struct or array comes first, not last."""

    def flagged(part: Value) -> Value:
        return pack(["known", "value"], [Value(f"({part} IS NOT NULL)", BOOLEAN), sortable(part)])

    def by_field(struct: Value) -> Value:
        return pack(value.type.names, [flagged(field(struct, n)) for n in range(len(value.type))])

    if is_struct(value.type):
        sql = let([value], lambda struct: f"CASE WHEN {struct} IS NOT NULL THEN {by_field(struct)} END")
        return Value(sql, value.type)
    return Value(each(value, flagged).sql, value.type) if is_list(value.type) else value


def is_in(value: Value, choices: Sequence[Value], clock: Clock) -> Value:
    value, *choices = comparable([value, *choices], clock)
    return Value(f"({value} IN ({commas(choices)}))", BOOLEAN, implies=_implied(value, "=", choices))


def all_of(conditions: Sequence[Value]) -> Value:
    implies = tuple(comparison for condition in conditions for comparison in condition.implies)
    return Value(f"({' AND '.join(condition.sql for condition in conditions)})", BOOLEAN, implies=implies)


def any_of(conditions: Sequence[Value]) -> Value:
    return Value(f"({' OR '.join(condition.sql for condition in conditions)})", BOOLEAN)


def _implied(column: Value, operator: str, constants: Sequence[Value]) -> tuple[Comparison, ...]:
    if column.origin and all(constant.is_fixed for constant in constants):
        return (Comparison(column.origin, operator, tuple(constants)),)
    return ()
