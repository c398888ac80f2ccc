"""Spark's types, which we name by Arrow's, and how DuckDB holds each.

DuckDB sees no time zones and no user's names: a timestamp is its instant in UTC, an interval is a count of
microseconds or months, and a struct's fields are f0, f1 and so on.
"""

from collections.abc import Callable, Iterable
from functools import reduce

import pyarrow as pa
from pyarrow.types import is_decimal, is_floating, is_integer, is_list, is_map, is_struct

from limno.errors import InvalidInput
from limno.lake.types import TIMESTAMP as TIMESTAMP
from limno.lake.types import TIMESTAMP_NTZ as TIMESTAMP_NTZ
from limno.lake.types import spark_name

NULL, BOOLEAN, STRING, BINARY, DATE = pa.null(), pa.bool_(), pa.string(), pa.binary(), pa.date32()
TINYINT, SMALLINT, INT, BIGINT = pa.int8(), pa.int16(), pa.int32(), pa.int64()
FLOAT, DOUBLE = pa.float32(), pa.float64()
DURATION = pa.duration("us")
DAYS = pa.duration("s")  # marks a duration of whole days, which leaves a date a date; it too is held in microseconds
MONTHS = pa.month_day_nano_interval()
VARIANT = pa.json_()
TIMES = (DATE, TIMESTAMP_NTZ, TIMESTAMP)  # narrowest first
INTERVALS = (DAYS, DURATION, MONTHS)
MAX_DIGITS = 38
DAY = 86_400_000_000  # microseconds

_DUCKDB_NAMES = {
    NULL: "INTEGER", BOOLEAN: "BOOLEAN", STRING: "VARCHAR", BINARY: "BLOB", DATE: "DATE", TINYINT: "TINYINT",
    SMALLINT: "SMALLINT", INT: "INTEGER", BIGINT: "BIGINT", FLOAT: "FLOAT", DOUBLE: "DOUBLE", TIMESTAMP: "TIMESTAMP",
    TIMESTAMP_NTZ: "TIMESTAMP", DURATION: "BIGINT", DAYS: "BIGINT", MONTHS: "INTEGER",
}  # fmt: skip
_INTEGER_DIGITS = {TINYINT: 3, SMALLINT: 5, INT: 10, BIGINT: 20}


def is_number(dtype: pa.DataType) -> bool:
    return bool(is_integer(dtype) or is_floating(dtype) or is_decimal(dtype))


def type_name(dtype: pa.DataType) -> str:
    """Return the name of a type for a message."""
    own_names = dict.fromkeys(INTERVALS, "interval") | {NULL: "void", VARIANT: "variant"}
    return own_names.get(dtype) or spark_name(rebuild(dtype, lambda leaf: STRING if leaf in own_names else leaf))


def duckdb_type(dtype: pa.DataType) -> str:
    if is_decimal(dtype):
        return f"DECIMAL({dtype.precision}, {dtype.scale})"
    if is_map(dtype):
        return f"MAP({duckdb_type(dtype.key_type)}, {duckdb_type(dtype.item_type)})"
    if is_list(dtype):
        return f"{duckdb_type(dtype.value_type)}[]"
    if is_struct(dtype):
        return f"STRUCT({', '.join(f'f{n} {duckdb_type(field.type)}' for n, field in enumerate(dtype))})"
    return "VARCHAR" if dtype == VARIANT else _DUCKDB_NAMES[dtype]


def rebuild(dtype: pa.DataType, leaf: Callable[[pa.DataType], pa.DataType], *, numbered: bool = False) -> pa.DataType:
    """Return a type of the same shape with every part nullable and `leaf` applied to each plain part."""

    def part(inner: pa.DataType) -> pa.DataType:
        return rebuild(inner, leaf, numbered=numbered)

    if is_map(dtype):
        return pa.map_(part(dtype.key_type), part(dtype.item_type))
    if is_list(dtype):
        return pa.list_(part(dtype.value_type))
    if is_struct(dtype):
        return pa.struct([(f"f{n}" if numbered else field.name, part(field.type)) for n, field in enumerate(dtype)])
    return leaf(dtype)


def logical(dtype: pa.DataType) -> pa.DataType:
    """Return the type that SQL sees in a column of this Arrow type."""
    return STRING if pa.types.is_dictionary(dtype) else rebuild(dtype, lambda leaf: leaf)


def physical(dtype: pa.DataType) -> pa.DataType:
    """Return the Arrow type with the same bytes under which DuckDB takes and gives a column."""
    return rebuild(dtype, lambda leaf: {TIMESTAMP: TIMESTAMP_NTZ, DURATION: BIGINT}.get(leaf, leaf), numbered=True)


def as_decimal(dtype: pa.DataType) -> pa.DataType:
    return dtype if is_decimal(dtype) else pa.decimal128(_INTEGER_DIGITS[dtype], 0)


def bounded_decimal(digits: int, scale: int, keep: int = 6) -> pa.DataType:
    """Fit a decimal into 38 digits as Spark does: by giving up fraction digits, down to `keep`."""
    if digits > MAX_DIGITS:
        digits, scale = MAX_DIGITS, max(MAX_DIGITS - (digits - scale), min(scale, keep))
    return pa.decimal128(digits, scale)


def common_type(types: Iterable[pa.DataType]) -> pa.DataType:
    """Return the narrowest type that holds values of all these, by Spark's ANSI rules."""
    return reduce(_wider, types, NULL)


def _wider(a: pa.DataType, b: pa.DataType) -> pa.DataType:
    if a == b or b == NULL:
        return a
    if a == NULL:
        return b
    if is_number(a) and is_number(b):
        return _wider_number(a, b)
    if STRING in (a, b):
        other = b if a == STRING else a
        if is_number(other):
            return BIGINT if is_integer(other) else DOUBLE
        if other in (BOOLEAN, BINARY, *TIMES):
            return other
    if a in TIMES and b in TIMES:
        return max(a, b, key=TIMES.index)
    if a in (DAYS, DURATION) and b in (DAYS, DURATION):
        return DURATION
    if is_map(a) and is_map(b):
        return pa.map_(_wider(a.key_type, b.key_type), _wider(a.item_type, b.item_type))
    if is_list(a) and is_list(b):
        return pa.list_(_wider(a.value_type, b.value_type))
    if is_struct(a) and is_struct(b) and len(a) == len(b):
        return pa.struct([(x.name, _wider(x.type, y.type)) for x, y in zip(a, b, strict=True)])
    raise InvalidInput(f"The types {type_name(a)} and {type_name(b)} do not go together. Cast one to the other.")


def _wider_number(a: pa.DataType, b: pa.DataType) -> pa.DataType:
    if is_floating(a) or is_floating(b):
        return DOUBLE
    if is_integer(a) and is_integer(b):
        return a if a.bit_width > b.bit_width else b
    a, b = as_decimal(a), as_decimal(b)
    scale = max(a.scale, b.scale)
    return bounded_decimal(max(a.precision - a.scale, b.precision - b.scale) + scale, scale, keep=0)
