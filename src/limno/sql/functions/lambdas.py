"""Functions that take a lambda."""

import pyarrow as pa

from limno.sql import types
from limno.sql.casts import cast
from limno.sql.functions.registry import Call, function
from limno.sql.types import BOOLEAN, INT
from limno.sql.values import Value, entries, field, fill, from_entries, pack, typed


def _apply(call: Call, index: int, *variables: Value, fewest: int | None = None) -> Value:
    if not (fewest or len(variables)) <= call.arguments.arity(index) <= len(variables):
        example = "x" if (fewest or len(variables)) == 1 else "(x, y)"
        raise call.error(f"argument {index + 1} must be a lambda such as {example} -> ...")
    return call.arguments.body(index, variables)


def _test(call: Call, result: Value) -> Value:
    if result.type not in (BOOLEAN, types.NULL):
        raise call.error("the lambda must give true or false")
    return cast(result, BOOLEAN, call.clock)


@function("transform filter exists forall", 2)
def _over_array(call: Call) -> Value:
    array, item, position = call.get(0, "array"), call.arguments.variable(0), call.arguments.variable(1)
    result = _apply(call, 1, Value(item, array.type.value_type), typed(f"{position} - 1", INT), fewest=1)
    head = f"{array}, lambda {item}, {position}:"
    if call.name == "transform":
        return Value(f"list_transform({head} {result})", pa.list_(result.type))
    if call.name == "filter":
        return Value(f"list_filter({head} {_test(call, result)})", array.type)
    decisive = call.name == "exists"
    all_known = "list_count({0}) = len({0})"
    template = f"CASE WHEN list_contains({{0}}, {decisive}) THEN {decisive} WHEN {all_known} THEN {not decisive} END"
    return fill(template, BOOLEAN, Value(f"list_transform({head} {_test(call, result)})", pa.list_(BOOLEAN)))


@function("aggregate reduce", 3, 4)
def _reduce(call: Call) -> Value:
    array, start = call.get(0, "array"), call.get(1)
    total, item = call.arguments.variable(0), call.arguments.variable(1)
    step = _apply(call, 2, Value(total, start.type), Value(item, array.type.value_type))
    if types.common_type([start.type, step.type]) != start.type:
        raise call.error(f"the start value must be of the lambda's type, {types.type_name(step.type)}")
    result = typed(
        f"list_reduce({array}, lambda {total}, {item}: {cast(step, start.type, call.clock)}, {start})", start.type
    )
    if len(call) == 3:
        return result
    finished = _apply(call, 3, Value(total, start.type))
    return Value(f"if({array} IS NULL, NULL, list_transform([{result}], lambda {total}: {finished})[1])", finished.type)


@function("zip_with", 3)
def _zip_with(call: Call) -> Value:
    a, b, pair = call.get(0, "array"), call.get(1, "array"), call.arguments.variable(0)
    result = _apply(call, 2, Value(f"{pair}[1]", a.type.value_type), Value(f"{pair}[2]", b.type.value_type))
    zipped = f"list_transform(list_zip({a}, {b}), lambda {pair}: {result})"
    return Value(f"(CASE WHEN {a} IS NOT NULL AND {b} IS NOT NULL THEN {zipped} END)", pa.list_(result.type))


@function("map_filter transform_keys transform_values", 2)
def _over_map(call: Call) -> Value:
    pairs = entries(call.get(0, "map"))
    pair = Value(call.arguments.variable(0), pairs.type.value_type)
    key, value = field(pair, 0), field(pair, 1)
    result = _apply(call, 1, key, value)
    if call.name == "map_filter":
        return from_entries(Value(f"list_filter({pairs}, lambda {pair}: {_test(call, result)})", pairs.type))
    changed = pack(["key", "value"], [result, value] if call.name == "transform_keys" else [key, result])
    return from_entries(Value(f"list_transform({pairs}, lambda {pair}: {changed})", pa.list_(changed.type)))
