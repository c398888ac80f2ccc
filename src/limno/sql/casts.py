"""CAST and TRY_CAST by Spark's ANSI rules."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from decimal import Decimal

import pyarrow as pa
from pyarrow.types import is_decimal, is_floating, is_integer, is_list, is_map, is_struct

from limno.errors import InvalidInput
from limno.sql import types
from limno.sql.clock import Clock, instant_in
from limno.sql.printing import to_text
from limno.sql.types import (
    BIGINT,
    BOOLEAN,
    DATE,
    DOUBLE,
    STRING,
    TIMES,
    TIMESTAMP,
    TIMESTAMP_NTZ,
    duckdb_type,
    is_number,
)
from limno.sql.values import Value, each, entries, fail, field, fill, from_entries, let, literal, null, pack, typed

_TRIMMED = "trim({0}, ' ' || chr(9) || chr(10) || chr(11) || chr(12) || chr(13))"
_NUMBER = r"[+-]?(?:(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?|inf|infinity|nan)"
_DATE = r"^\s*\+?(\d{4,7})(?:-(\d\d?)(?:-(\d\d?)(?:[ T].*)?)?)?\s*$"
_TIME = r"^\s*\+?(\d{4,6})(?:-(\d\d?)(?:-(\d\d?)(?:[ T](\d\d?)(?::(\d\d?)(?::(\d\d?)(?:\.(\d*))?\s*(\S*))?)?)?)?)?\s*$"
_PLAIN_TIME = r"\d{4}-\d\d-\d\d(?:[ T](?:[01]\d|2[0-3]):\d\d:\d\d(?:\.\d{1,6})?)?"  # DuckDB reads these alike, faster
_INTERVAL_UNITS = {types.DAYS: types.DAY, types.DURATION: 1_000_000, types.MONTHS: 1}


def cast(value: Value, to: pa.DataType, clock: Clock, *, safe: bool = False) -> Value:
    """Return a value as another type. What cannot be converted is an error, or null if `safe`."""
    source = value.type
    if source == to:
        return value
    if source == types.NULL:
        return null(to)
    if to == STRING:
        return to_text(value, clock)
    if folded := _fold(value, to, clock):
        return folded
    if source == types.VARIANT:
        return cast(to_text(value, clock), to, clock, safe=safe)
    if is_map(source) and is_map(to):
        pair = pa.struct([("key", to.key_type), ("value", to.item_type)])
        return from_entries(cast(entries(value), pa.list_(pair), clock, safe=safe))
    if is_list(source) and is_list(to):
        return each(value, lambda element: cast(element, to.value_type, clock, safe=safe))
    if is_struct(source) and is_struct(to) and len(source) == len(to):

        def by_position(struct: Value) -> str:
            fields = [cast(field(struct, n), member.type, clock, safe=safe) for n, member in enumerate(to)]
            return f"CASE WHEN {struct} IS NOT NULL THEN {pack(to.names, fields)} END"

        return Value(let([value], by_position), to)
    if source in TIMES and to in TIMES:
        local = clock.to_local(value) if source == TIMESTAMP else value
        return clock.to_instant(typed(local.sql, TIMESTAMP_NTZ)) if to == TIMESTAMP else typed(local.sql, to)
    if source == STRING and to == types.BINARY:
        return fill("encode({0})", to, value)
    if source in (types.DAYS, types.DURATION) and to in (types.DAYS, types.DURATION):
        return Value(value.sql, to)
    if source == STRING:
        return _from_text(value, to, clock) if safe else or_fail(value, lambda text: _from_text(text, to, clock), to)
    return _convert_number(value, to, "TRY_CAST" if safe else "CAST")


def or_fail(text: Value, read: Callable[[Value], Value], to: pa.DataType, fix: str = "try_cast") -> Value:
    """Return `read(text)`, but stop the query where that makes null of a text."""
    problem = f"' is not a valid {types.type_name(to)}. Use {fix} to get null for such values."

    def checked(bound: Value) -> str:
        refusal = fail("'", bound, problem)
        return f"coalesce({read(bound)}, CASE WHEN {bound} IS NOT NULL THEN {refusal} END)"

    return typed(let([text], checked), to)


def _fold(value: Value, to: pa.DataType, clock: Clock) -> Value | None:
    """Convert the commonest constants here, so that they stay constants."""
    constant = value.constant
    if type(constant) is int and is_integer(to) and abs(constant) < 2 ** (to.bit_width - 1):
        return literal(constant, to)
    if type(constant) in (int, Decimal, float) and to == DOUBLE and value.type != types.FLOAT:
        return literal(float(constant))
    if value.type == STRING and constant and to in TIMES and re.fullmatch(_PLAIN_TIME, constant):
        with suppress(ValueError):
            time = datetime.fromisoformat(constant)
            return literal(time.date() if to == DATE else time.replace(tzinfo=clock.zone) if to == TIMESTAMP else time)
    return None


def _convert_number(value: Value, to: pa.DataType, verb: str) -> Value:
    source, sql = value.type, value.sql
    if source == TIMESTAMP and is_number(to):
        seconds = f"(CAST(epoch_us({sql}) AS DECIMAL(19, 0)) * 0.000001)"
        sql = f"floor({seconds})" if is_integer(to) else seconds if is_decimal(to) else f"epoch_us({sql}) / 1e6"
    elif source in _INTERVAL_UNITS and is_number(to):
        sql = f"{sql} {'//' if is_integer(to) else '/'} {_INTERVAL_UNITS[source]}"
    elif is_number(source) and to == TIMESTAMP:
        micros = f"CAST({sql} AS HUGEINT) * 1000000" if is_integer(source) else f"trunc({sql} * 1000000)"
        return Value(f"make_timestamp({verb}({micros} AS BIGINT))", to)
    elif is_number(source) and to == BOOLEAN:
        sql = f"{sql} <> 0"
    elif not is_number(to) or not (is_number(source) or source == BOOLEAN):
        raise _impossible(source, to)
    elif is_integer(to) and (is_floating(source) or is_decimal(source)):
        sql = f"trunc({sql})"
    elif is_decimal(to) and is_floating(source):  # Spark rounds the shortest decimal form, not the binary value
        sql = fill("CASE WHEN isfinite({0}) THEN CAST(CAST({0} AS DOUBLE) AS VARCHAR) END", STRING, value).sql
    elif is_decimal(source) and is_floating(to) and source.precision > 15:  # DuckDB would round twice
        sql = f"CAST({sql} AS VARCHAR)"
    converted = Value(f"{verb}({sql} AS {duckdb_type(to)})", to)
    return replace(converted, origin=value.origin) if is_integer(source) and to == BIGINT else converted


def _from_text(text: Value, to: pa.DataType, clock: Clock) -> Value:
    """Return text as another type, or null. DuckDB alone would take more: 1.5 for an integer, 1_000, 0x1F."""
    name = duckdb_type(to)
    if is_integer(to):
        return fill(rf"TRY_CAST(regexp_extract({{0}}, '^\s*([+-]?\d+)\s*$', 1) AS {name})", to, text)
    if is_number(to):
        number = rf"(?i)^\s*({_NUMBER}){'[df]?' if is_floating(to) else ''}\s*$"
        return fill(f"TRY_CAST(regexp_extract({{0}}, '{number}', 1) AS {name})", to, text)
    if to == BOOLEAN:
        word = f"lower({_TRIMMED})"
        truth = f"WHEN {word} IN ('t', 'true', 'y', 'yes', '1') THEN true"
        return fill(f"CASE {truth} WHEN {word} IN ('f', 'false', 'n', 'no', '0') THEN false END", to, text)
    if to in TIMES:
        return _time_from_text(text, to, clock)
    raise _impossible(STRING, to)


def _time_from_text(text: Value, to: pa.DataType, clock: Clock) -> Value:
    def placed(local: Value) -> Value:
        return clock.to_instant(local) if to == TIMESTAMP else typed(local.sql, to)

    def from_parts(parts: Value) -> str:
        year, month, day = (f"CAST(coalesce(nullif({parts}.{name}, ''), '1') AS INTEGER)" for name in "ymd")
        if to == DATE:
            return f"CASE WHEN {parts}.y <> '' THEN TRY(make_date({year}, {month}, {day})) END"
        hour, minute, second = (f"CAST('0' || {parts}.{name} AS INTEGER)" for name in "hns")
        whole = f"TRY(make_timestamp({year}, {month}, {day}, {hour}, {minute}, {second}))"
        micros = f"to_microseconds(CAST(rpad({parts}.f, 6, '0') AS BIGINT))"
        local = Value(
            f"CASE WHEN {parts}.y <> '' AND {hour} < 24 AND {second} < 60 THEN {whole} + {micros} END", TIMESTAMP_NTZ
        )
        if to == TIMESTAMP_NTZ:
            return local.sql
        return let(
            [local, Value(f"{parts}.z", STRING)],
            lambda time, zone: f"if({zone} = '', {placed(time)}, {instant_in(zone, time)})",
        )

    def read(bound: Value) -> str:
        pattern, names = (_DATE, "ymd") if to == DATE else (_TIME, "ymdhnsfz")
        parts = f"regexp_extract({bound}, '{pattern}', {list(names)})"
        plain = placed(Value(f"TRY_CAST({bound} AS TIMESTAMP)", TIMESTAMP_NTZ))
        other = f"list_transform([{parts}], lambda p: {from_parts(Value('p', STRING))})[1]"
        return f"CASE WHEN regexp_full_match({bound}, '{_PLAIN_TIME}') THEN {plain} ELSE {other} END"

    return typed(let([text], read), to)


def _impossible(source: pa.DataType, to: pa.DataType) -> InvalidInput:
    return InvalidInput(f"A value of type {types.type_name(source)} cannot be cast to {types.type_name(to)}.")


def unify(values: Sequence[Value], clock: Clock) -> list[Value]:
    """Return the values cast to their common type."""
    dtype = types.common_type(value.type for value in values)
    return [cast(value, dtype, clock) for value in values]
