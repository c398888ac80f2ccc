"""Any column as floats, integers or bytes, which are what distributions are made of."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from limno.stats.arrays import offsets_of, raw_values
from limno.stats.columns import Kind, kind_of
from limno.stats.kernels import Ints

_FLOAT_DIGITS = 15  # decimals of up to this many digits stay distinct as floats


def sortable(values: pa.ChunkedArray) -> list[pa.ChunkedArray]:
    """Return what to measure and then, where that would confuse distinct values, what to count those by."""
    kind = kind_of(values.type)
    if kind is Kind.TIME:
        return [values.cast(pa.int32() if pa.types.is_date(values.type) else pa.int64())]
    if kind is Kind.DECIMAL:
        return [as_floats(values)] + ([_identities(values)] if values.type.precision > _FLOAT_DIGITS else [])
    if kind is Kind.COLLECTION:
        return [pa.chunked_array(map(_sizes, values.chunks), pa.int32()), _identities(values)]
    return [_identities(values) if kind is Kind.STRUCT else values]


def as_floats(numbers: pa.ChunkedArray) -> pa.ChunkedArray:
    if not pa.types.is_decimal(numbers.type):
        return numbers.cast(pa.float64(), safe=False)
    return pa.chunked_array(map(_nearest_floats, numbers.chunks), pa.float64())


def _nearest_floats(decimals: pa.Array) -> pa.Array:
    """Arrow's own cast can be a digit off, so that the decimal 0.3 would differ from the double 0.3."""
    words = _bytes_of(decimals, 16).view(np.int64)
    low, high = words[:, 0], words[:, 1]
    if decimals.type.scale <= 22 and np.all((high == low >> 63) & (np.abs(low >> 1) < 2**52)):
        return _masked_like(decimals, pa.array(low / 10.0**decimals.type.scale))  # both exact, so rounded once
    return decimals.cast(pa.string()).cast(pa.float64())


def _sizes(collections: pa.Array) -> pa.Array:
    return _masked_like(collections, pa.array(np.diff(collections.offsets.to_numpy())))


def _masked_like(original: pa.Array, values: pa.Array) -> pa.Array:
    return pc.if_else(original.is_valid(), values, None) if original.null_count else values


def _identities(values: pa.ChunkedArray) -> pa.ChunkedArray:
    return pa.chunked_array([_masked_like(chunk, _serialise(chunk)) for chunk in values.chunks], pa.large_binary())


def _serialise(values: pa.Array) -> pa.Array:
    """Return bytes that are equal just where the values are, never null, and never the start of another value's."""
    kind, flags = kind_of(values.type), values.is_valid().to_numpy(zero_copy_only=False).view(np.uint8)
    if kind is Kind.STRUCT:
        return _join(_rows_as_binary(flags[:, None]), *map(_serialise, values.flatten()))
    if kind is Kind.COLLECTION:
        sizes = _sizes(values).fill_null(0).to_numpy()
        elements = _serialise(_elements(values, sizes))
        offsets = np.frombuffer(elements.buffers()[1], np.int64)[offsets_of(sizes)]
        return _join(_serialise(_sizes(values)), _binary(offsets, elements.buffers()[2]))
    if kind in Kind.TEXT | Kind.BINARY:
        return _join(_serialise(pc.binary_length(values)), values.cast(pa.large_binary()).fill_null(b""))
    if kind is Kind.FLOAT:
        numbers = values.to_numpy(zero_copy_only=False)
        values = pa.array(np.where(np.isnan(numbers), np.nan, numbers + 0))  # one NaN, and one zero
    elif kind is Kind.BOOLEAN:
        values = values.cast(pa.int8())
    return _rows_as_binary(np.column_stack([flags, _bytes_of(values, values.type.byte_width) * flags[:, None]]))


def _elements(collections: pa.Array, sizes: Ints) -> pa.Array:
    """A map's entries have no order, so they are put in the order of their keys."""
    if not pa.types.is_map(collections.type):
        return collections.flatten()
    entries = collections.cast(pa.list_(collections.type.field(0))).flatten()
    by = pa.table({"row": np.repeat(np.arange(len(sizes)), sizes), "key": _serialise(entries.field(0))})
    return entries.take(pc.sort_indices(by, [("row", "ascending"), ("key", "ascending")]))


def _bytes_of(values: pa.Array, width: int) -> np.ndarray:
    return raw_values(values, f"V{width}").view(np.uint8).reshape(len(values), width)


def _rows_as_binary(rows: np.ndarray) -> pa.Array:
    return _binary(np.arange(len(rows) + 1) * rows.shape[1], pa.py_buffer(np.ascontiguousarray(rows)))


def _binary(offsets: Ints, data: pa.Buffer) -> pa.Array:
    return pa.Array.from_buffers(pa.large_binary(), len(offsets) - 1, [None, pa.py_buffer(offsets), data])


def _join(*parts: pa.Array) -> pa.Array:
    return pc.binary_join_element_wise(*parts, pa.scalar(b"", pa.large_binary()))
