"""JSON held in text. A malformed row gives null."""

import re
from collections.abc import Sequence

import pyarrow as pa
from pyarrow.types import is_floating, is_list, is_map, is_struct

from limno.errors import InvalidInput
from limno.lake.types import arrow_type
from limno.sql import types
from limno.sql.casts import cast
from limno.sql.clock import Clock
from limno.sql.functions.patterns import write_time
from limno.sql.functions.registry import MANY, Call, define, function
from limno.sql.printing import joined
from limno.sql.types import STRING, VARIANT
from limno.sql.values import Value, each, entries, fail, field, fill, from_entries, let, literal, pack, typed

_STEP = re.compile(r"\.([^.\[]+)|\['([^']+)'\]|\[(\d+|\*)\]")
_NUMBER_KINDS = "'BIGINT', 'UBIGINT', 'DOUBLE'"
_VALID = "CASE WHEN json_valid({0}) THEN {0} END"

define(
    "json_array_length", "string -> int", f"CASE WHEN json_type({_VALID}) = 'ARRAY' THEN json_array_length({{0}}) END"
)


def _path(steps: Sequence[str | int | None]) -> Value:
    """Return DuckDB's path for keys and positions; None is every position."""
    keys = [
        '."' + step.replace("\\", "\\\\").replace('"', '\\"') + '"'
        if isinstance(step, str)
        else f"[{'*' if step is None else step}]"
        for step in steps
    ]
    return literal("$" + "".join(keys))


def extract_path(value: Value, steps: Sequence[str | int | None]) -> Value:
    """Return `value:a.b[0]`: text from text, a variant from a variant."""
    if value.type not in (STRING, VARIANT):
        raise InvalidInput(
            f"A JSON path needs text, not a value of type {types.type_name(value.type)}. Use a dot for a field."
        )
    if None in steps:
        found = fill(f"json_extract({_VALID}, {{1}})", pa.list_(STRING), value, _path(steps))
        return fill("if(len({0}) > 1, '[' || array_to_string({0}, ',') || ']', {0}[1])", value.type, found)
    return fill(f"json_extract{'_string' * (value.type == STRING)}({_VALID}, {{1}})", value.type, value, _path(steps))


@function("get_json_object", 2)
def _get_json_object(call: Call) -> Value:
    path = call.constant(1, "string")
    if not path.startswith("$") or _STEP.sub("", path[1:]):
        raise call.error(f"{path!r} is not a JSON path. Write one like '$.a.b[0]'")
    steps = [key or quoted or (None if index == "*" else int(index)) for key, quoted, index in _STEP.findall(path)]
    return extract_path(call.get(0, "string"), steps)


@function("json_tuple", 2, MANY, role="generator")
def _json_tuple(call: Call) -> Value:
    values = [extract_path(call.get(0, "string"), [call.constant(n, "string")]) for n in range(1, len(call))]
    row = pack([f"c{n}" for n in range(len(values))], values)
    return Value(f"[{row}]", pa.list_(row.type))


@function("json_object_keys", 1)
def _keys(call: Call) -> Value:
    return fill(
        f"CASE WHEN json_type({_VALID}) = 'OBJECT' THEN json_keys({{0}}) END", pa.list_(STRING), call.get(0, "string")
    )


@function("parse_json try_parse_json", 1)
def _parse_json(call: Call) -> Value:
    otherwise = (
        "NULL" if call.name.startswith("try") else fail("Some text is not JSON. Use try_parse_json to get null for it.")
    )
    return fill(
        f"CASE WHEN json_valid({{0}}) THEN {{0}} WHEN {{0}} IS NOT NULL THEN {otherwise} END",
        VARIANT,
        call.get(0, "string"),
    )


@function("from_json", 2)
def _from_json(call: Call) -> Value:
    schema = call.constant(1, "string").strip()
    dtype = arrow_type(schema if re.match(r"\{|(?i:struct|array|map)\s*<", schema) else f"struct<{schema}>")
    text = call.get(0, "string")
    if is_struct(dtype):  # a malformed row is a struct of nulls
        text = fill(
            r"CASE WHEN json_type(" + _VALID + r") = 'OBJECT' THEN {0} WHEN trim({0}) <> '' THEN '{{}}' END",
            STRING,
            text,
        )
    return _read(fill(_VALID, STRING, text), dtype, call.clock)


def _read(json: Value, dtype: pa.DataType, clock: Clock) -> Value:
    def read_pair(pair: Value) -> Value:
        key = cast(field(pair, 0), dtype.key_type, clock, safe=True)
        return pack(["key", "value"], [key, _read(field(pair, 1), dtype.item_type, clock)])

    def read(bound: Value) -> str:
        if is_struct(dtype):
            fields = [
                _read(typed(f"json_extract({bound}, {_path([part.name])})", STRING), part.type, clock) for part in dtype
            ]
            kinds, result = "'OBJECT'", pack(dtype.names, fields)
        elif is_map(dtype):
            pairs = entries(Value(f"CAST(CAST({bound} AS JSON) AS MAP(VARCHAR, JSON))", pa.map_(STRING, STRING)))
            kinds, result = "'OBJECT'", from_entries(each(pairs, read_pair))
        elif is_list(dtype):
            items = typed(f"json_extract({bound}, '$[*]')", pa.list_(STRING))
            kinds, result = "'ARRAY'", each(items, lambda item: _read(item, dtype.value_type, clock))
        else:
            result = cast(Value(bound.sql, VARIANT), dtype, clock, safe=True)
            if dtype == STRING:
                return result.sql
            kinds = _NUMBER_KINDS if types.is_number(dtype) else "'BOOLEAN'" if dtype == types.BOOLEAN else "'VARCHAR'"
        return f"CASE WHEN json_type({bound}) IN ({kinds}) THEN {result} END"

    return typed(let([json], read), dtype)


@function("to_json", 1)
def _to_json(call: Call) -> Value:
    if not pa.types.is_nested(call.get(0).type) and call.get(0).type != VARIANT:
        raise call.error("the argument must be a struct, an array or a map")
    return _write(call.get(0), call.clock)


def _write(value: Value, clock: Clock) -> Value:
    def or_null(inner: Value) -> Value:
        return typed(f"coalesce({_write(inner, clock)}, 'null')", STRING)

    def entry(pair: Value) -> Value:
        key = _write(cast(field(pair, 0), STRING, clock), clock)
        return typed(f"{key} || ':' || {or_null(field(pair, 1))}", STRING)

    def members(struct: Value) -> str:  # Spark leaves out null fields
        pairs = [
            f"{_write(literal(name), clock)} || ':' || {_write(field(struct, n), clock)}"
            for n, name in enumerate(dtype.names)
        ]
        return f"CASE WHEN {struct} IS NOT NULL THEN '{{' || concat_ws(',', {', '.join(pairs)}) || '}}' END"

    dtype = value.type
    if is_struct(dtype):
        return typed(let([value], members), STRING)
    if is_map(dtype):
        return typed(f"'{{' || {joined(each(entries(value), entry), ',')} || '}}'", STRING)
    if is_list(dtype):
        return typed(f"'[' || {joined(each(value, or_null), ',')} || ']'", STRING)
    if dtype == VARIANT:
        return typed(f"json({value})", STRING)
    if dtype in (types.TIMESTAMP, types.TIMESTAMP_NTZ):
        pattern = "yyyy-MM-dd'T'HH:mm:ss.SSS" + "XXX" * (dtype == types.TIMESTAMP)
        return _write(write_time(value, pattern, clock), clock)
    text = typed(f"base64({value})", STRING) if dtype == types.BINARY else cast(value, STRING, clock)
    if is_floating(dtype):
        return fill("""if(isfinite({0}), {1}, '"' || {1} || '"')""", STRING, value, text)
    if types.is_number(dtype) or dtype == types.BOOLEAN:
        return text
    return fill("CASE WHEN {0} IS NOT NULL THEN CAST(to_json({0}) AS VARCHAR) END", STRING, text)
