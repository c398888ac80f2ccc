"""Classes by name, so that a label and a prediction match whatever their types."""

import pyarrow as pa
import pyarrow.compute as pc

from limno.stats.columns import Kind, kind_of


def class_names(values: pa.ChunkedArray, beside: pa.DataType | None) -> pa.DictionaryArray:
    """Name each value: `1` for any whole number, and `true`, or `1` beside numbers, for a Boolean. NaN is missing."""
    kind = kind_of(values.type)
    if kind is Kind.FLOAT:
        values = pc.if_else(pc.is_nan(values), None, values)
    if kind is Kind.BOOLEAN and beside is not None and kind_of(beside) in Kind.NUMBER:
        values = values.cast(pa.int8())
    encoded = values.dictionary_encode().combine_chunks()
    names = encoded.dictionary.cast(pa.string())
    if kind in Kind.FLOAT | Kind.DECIMAL:
        exact = encoded.dictionary.to_pylist()
        spellings = zip(exact, names.to_pylist(), strict=True)
        names = pa.array([str(int(value)) if value % 1 == 0 else _trim(text) for value, text in spellings], pa.string())
    return pa.DictionaryArray.from_arrays(encoded.indices, names, safe=False)


def _trim(number: str) -> str:
    """The decimal 0.50 is the float 0.5."""
    return number.rstrip("0") if "." in number and "e" not in number.lower() else number
