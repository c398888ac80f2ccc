"""Arrays, and the functions that turn them into rows."""

import pyarrow as pa
from pyarrow.types import is_list, is_map, is_struct

from limno.sql import types
from limno.sql.arithmetic import add_interval
from limno.sql.casts import cast, unify
from limno.sql.clock import Clock
from limno.sql.comparisons import sortable
from limno.sql.functions.registry import MANY, Call, define, function, within_size
from limno.sql.printing import joined
from limno.sql.scope import element
from limno.sql.types import BIGINT, BOOLEAN, INT, STRING
from limno.sql.values import Value, commas, each, entries, field, fill, literal, pack, typed

_FIRSTS = "list_filter({0}, lambda e, i: list_position({0}, e) = i)"  # DuckDB's list_distinct loses order and nulls
_HAS_NULL = "list_count({0}) < len({0})"

define("array_size", "array -> int", "len({0})")
define("array_distinct", "array -> same", _FIRSTS)
define("array_compact", "array -> same", "list_filter({0}, lambda e: e IS NOT NULL)")
define(
    "slice",
    "array, int, int -> same",
    "CASE WHEN {1} = 0 OR {2} < 0 OR {1} + {2} IS NULL THEN NULL"
    " WHEN {1} > 0 THEN {0}[{1}:CAST({1} AS BIGINT) + {2} - 1]"
    " WHEN -{1} > len({0}) THEN [] ELSE {0}[len({0}) + {1} + 1:len({0}) + {1} + {2}] END",
)

_WITH_ELEMENT = {
    "array_contains": (
        f"CASE WHEN list_contains({{0}}, {{1}}) THEN true WHEN {{1}} IS NOT NULL AND NOT ({_HAS_NULL}) THEN false END",
        BOOLEAN,
    ),
    "array_position": (
        "CASE WHEN {0} IS NOT NULL AND {1} IS NOT NULL THEN coalesce(list_position({0}, {1}), 0) END",
        BIGINT,
    ),
    "array_remove": ("CASE WHEN {1} IS NOT NULL THEN list_filter({0}, lambda e: e IS DISTINCT FROM {1}) END", None),
    "array_append": ("{0} || [{1}]", None),
    "array_prepend": ("[{1}] || {0}", None),
}
_WITH_ARRAY = {
    "array_union": "{0} || {1}",
    "array_intersect": "CASE WHEN {1} IS NOT NULL"
    " THEN list_filter({0}, lambda e: list_position({1}, e) IS NOT NULL) END",
    "array_except": "CASE WHEN {1} IS NOT NULL THEN list_filter({0}, lambda e: list_position({1}, e) IS NULL) END",
}


def array_of(values: list[Value], clock: Clock) -> Value:
    values = unify(values, clock)
    return typed(f"[{commas(values)}]", pa.list_(values[0].type if values else types.NULL))


@function("array", 0, MANY)
def _array(call: Call) -> Value:
    return array_of(call.all(), call.clock)


@function("size cardinality", 1)
def _size(call: Call) -> Value:
    if is_map(call.get(0).type):
        return fill("cardinality({0})", INT, call.get(0))
    return fill("len({0})", INT, call.get(0, "array"))


@function("element_at try_element_at", 2)
def _element_at(call: Call) -> Value:
    if is_map(call.get(0).type):
        return element(call.get(0), call.get(1), call.clock)
    array = call.get(0, "array")
    return Value(f"list_extract({array}, {call.get(1, 'int')})", array.type.value_type)


@function("get", 2)
def _get(call: Call) -> Value:
    return element(call.get(0, "array"), call.get(1, "int"), call.clock)


def _sorted(array: Value, order: str) -> Value:
    if not pa.types.is_nested(array.type.value_type):
        return Value(f"list_sort({array}, {order})", array.type)
    keyed = each(array, lambda e: Value(f"if({e} IS NULL, NULL, {pack(['key', 'item'], [sortable(e), e])})", e.type))
    return Value(f"list_transform(list_sort({keyed}, {order}), lambda e: e.f1)", array.type)


@function("sort_array", 1, 2)
@function("array_sort", 1)
def _sort(call: Call) -> Value:
    is_ascending = call.constant(1, "boolean", True)
    nulls = "FIRST" if is_ascending and call.name == "sort_array" else "LAST"
    return _sorted(call.get(0, "array"), f"'{'ASC' if is_ascending else 'DESC'}', 'NULLS {nulls}'")


@function("array_min array_max", 1)
def _extreme(call: Call) -> Value:
    array = call.get(0, "array")
    if pa.types.is_nested(array.type.value_type):
        order = f"'{'ASC' if call.name == 'array_min' else 'DESC'}', 'NULLS LAST'"
        return Value(f"{_sorted(array, order)}[1]", array.type.value_type)
    return Value(f"{call.name.replace('array', 'list')}({array})", array.type.value_type)


@function(" ".join(_WITH_ELEMENT), 2)
def _with_element(call: Call) -> Value:
    array, one = call.get(0, "array"), call.get(1)
    dtype = types.common_type([array.type.value_type, one.type])
    template, result = _WITH_ELEMENT[call.name]
    return fill(
        template, result or pa.list_(dtype), cast(array, pa.list_(dtype), call.clock), cast(one, dtype, call.clock)
    )


@function(" ".join(_WITH_ARRAY), 2)
def _as_sets(call: Call) -> Value:
    a, b = unify(call.all("array"), call.clock)
    return fill(_FIRSTS, a.type, fill(_WITH_ARRAY[call.name], a.type, a, b))


@function("arrays_overlap", 2)
def _overlap(call: Call) -> Value:
    is_known = "len({0}) * len({1}) = 0 OR list_count({0}) + list_count({1}) = len({0}) + len({1})"
    return fill(
        f"CASE WHEN list_has_any({{0}}, {{1}}) THEN true WHEN {is_known} THEN false END",
        BOOLEAN,
        *unify(call.all("array"), call.clock),
    )


@function("array_join", 2, 3)
def _join(call: Call) -> Value:
    texts = cast(call.get(0, "array"), pa.list_(STRING), call.clock)
    if len(call) == 3:
        texts = fill(
            "CASE WHEN {1} IS NOT NULL THEN list_transform({0}, lambda e: coalesce(e, {1})) END",
            texts.type,
            texts,
            call.get(2, "string"),
        )
    return joined(texts, call.get(1, "string"))


@function("array_repeat", 2)
def _repeat(call: Call) -> Value:
    return fill(
        within_size("{1}", "list_transform(range({1}), lambda e: {0})", "{1}"),
        pa.list_(call.get(0).type),
        call.get(0),
        call.get(1, "int"),
    )


@function("flatten", 1)
def _flatten(call: Call) -> Value:
    if not is_list((array := call.get(0, "array")).type.value_type):
        raise call.error("the argument must be an array of arrays")
    return fill(f"CASE WHEN NOT ({_HAS_NULL}) THEN flatten({{0}}) END", array.type.value_type, array)


@function("arrays_zip", 1, 100)
def _zip(call: Call) -> Value:
    arrays = call.all("array")
    names = [call.arguments.label(n) or str(n) for n in range(len(arrays))]
    row = pack(names, [Value(f"{{{n}}}[i]", array.type.value_type) for n, array in enumerate(arrays)])
    sizes = [f"len({{{n}}})" for n in range(len(arrays))]
    rows = f"list_transform(generate_series(1, greatest({', '.join(sizes)})), lambda i: {row})"
    return fill(f"CASE WHEN {' + '.join(sizes)} IS NOT NULL THEN {rows} END", pa.list_(row.type), *arrays)


@function("sequence", 2, 3)
def _sequence(call: Call) -> Value:
    start, stop = unify(call.all()[:2], call.clock)
    if start.type not in types.TIMES:
        start, stop, *given = unify(call.all("integer"), call.clock)
        step = given[0] if given else fill("if({0} <= {1}, 1, -1)", INT, start, stop)
        template = within_size("({1} / 1 - {0}) / nullif({2}, 0)", "generate_series({0}, {1}, {2})", "{1}")
        return fill(template, pa.list_(start.type), start, stop, step)
    step = call.get(2) if len(call) == 3 else fill(f"if({{0}} <= {{1}}, 1, -1) * {types.DAY}", types.DAYS, start, stop)
    if step.type not in types.INTERVALS:
        raise call.error("the step between times must be an interval")
    span = "date_diff('month', {0}, {1})" if step.type == types.MONTHS else "(epoch_us({1}) - epoch_us({0}))"
    count = fill(f"{span} // nullif({{2}}, 0) + 2", BIGINT, start, stop, step)  # one spare, for a day that is short
    moved = cast(
        add_interval(Value("{0}", start.type), typed("i * {2}", step.type), call.clock), start.type, call.clock
    )
    times = (
        f"list_filter(list_transform(range({{3}}), lambda i: {moved}), lambda e: if({{2}} > 0, e <= {{1}}, e >= {{1}}))"
    )
    return fill(within_size("{3}", times, "{3}"), pa.list_(start.type), start, stop, step, count)


# A generator gives an array of structs: one for each row, with a field for each column.


@function("explode explode_outer posexplode posexplode_outer inline inline_outer", 1, role="generator")
def _explode(call: Call) -> Value:
    source = call.get(0)
    array = entries(source) if is_map(source.type) else call.get(0, "array")
    item = Value("e", array.type.value_type)
    if call.name.startswith("inline") and not is_struct(item.type):
        raise call.error("the argument must be an array of structs")
    is_spread = is_map(source.type) or call.name.startswith("inline")
    columns = [(name, field(item, n)) for n, name in enumerate(item.type.names)] if is_spread else [("col", item)]
    if call.name.startswith("pos"):
        columns.insert(0, ("pos", typed("i - 1", INT)))
    row = pack(*zip(*columns, strict=True))
    return Value(f"list_transform({array}, lambda e, i: {row})", pa.list_(row.type))


@function("stack", 2, MANY, role="generator")
def _stack(call: Call) -> Value:
    count, values = call.constant(0, "int"), call.all(start=1)
    if not 0 < count <= len(values):
        raise call.error("the number of rows must be between 1 and the number of values")
    width = -(-len(values) // count)
    values += [literal(None)] * (width * count - len(values))
    return array_of(
        [pack([f"col{n}" for n in range(width)], values[at : at + width]) for at in range(0, len(values), width)],
        call.clock,
    )
