"""JSON values as typed columns. A column keeps the type that it first got, except that integers widen to doubles."""

from collections import Counter
from typing import Any

import pyarrow as pa
from pydantic_core import to_json

from limno.errors import InvalidInput
from limno.lake.times import parse_times

_PLAIN = {bool: pa.bool_(), int: pa.int64(), float: pa.float64(), str: pa.string()}
_VECTOR, _SCORES = pa.list_(pa.float64()), pa.map_(pa.string(), pa.float64())
_NUMBERS = {int, float, type(None)}
_MISFIT = (pa.ArrowException, InvalidInput, OverflowError, TypeError, ValueError)


def type_of(values: list[Any], known: pa.DataType | None) -> pa.DataType | None:
    """Return the type for these values in a column that may have one already, or None while all are null."""
    kinds = Counter(map(type, values))
    del kinds[type(None)]
    if known is None and kinds:
        numbers = kinds[int] + kinds[float]
        kind = int if numbers >= max(kinds.values()) else kinds.most_common(1)[0][0]
        known = _PLAIN.get(kind) or _nested(next(value for value in values if type(value) is kind))
        if kind is int and kinds[float]:
            return pa.float64()
    if known == pa.int64() and kinds[float] and not all(v.is_integer() for v in values if type(v) is float):
        return pa.float64()
    return known


def _nested(value: Any) -> pa.DataType:
    """Numbers in a list or an object stay numbers. Anything deeper is kept as JSON text."""
    if not value or not set(map(type, value if isinstance(value, list) else value.values())) <= _NUMBERS:
        return pa.string()
    return _VECTOR if isinstance(value, list) else _SCORES


def convert(values: list[Any], dtype: pa.DataType) -> tuple[pa.Array, list[int]]:
    """Return the column, with nulls for the values that do not fit its type, and the positions of those."""
    try:
        return _array(values, dtype), []
    except _MISFIT:
        if len(values) == 1:
            return pa.nulls(1, dtype), [0]
    middle = len(values) // 2
    (left, early), (right, late) = convert(values[:middle], dtype), convert(values[middle:], dtype)
    return pa.concat_arrays([left, right]), early + [middle + position for position in late]


def _array(values: list[Any], dtype: pa.DataType) -> pa.Array:
    kinds = set(map(type, values)) - {type(None)}
    if dtype == pa.string():
        return pa.array(values if kinds <= {str} else list(map(_text, values)), dtype)
    if pa.types.is_nested(dtype):
        if not kinds <= {list, dict}:
            raise TypeError
        return pa.array(values, dtype)
    if pa.types.is_temporal(dtype) and kinds:
        return parse_times(pa.array(values, pa.string())).cast(dtype)
    if dtype == pa.float64() and kinds <= _NUMBERS:
        return pa.array(
            [value if value is None else float(value) for value in values] if int in kinds else values, dtype
        )
    # Model servers take "12" for 12 and 1 for true, so what they accepted is read the same way.
    natural = pa.array(values if len(kinds) == 1 or kinds <= _NUMBERS else list(map(_text, values)))
    return natural.cast(dtype)


def _text(value: Any) -> str | None:
    return value if value is None or isinstance(value, str) else to_json(value).decode()
