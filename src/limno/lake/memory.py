"""A pandas, Polars or Arrow table as a source."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from limno.errors import InvalidInput
from limno.lake.arrays import to_python
from limno.lake.conform import conform_column, spark_schema
from limno.lake.fragments import MAX_ROWS, TEXT_DICTIONARY
from limno.lake.source import Bounds, ColumnPath, Source


@dataclass(frozen=True, eq=False)
class TableFragment:
    """A slice of a table. Columns are converted as they are read, so no second copy of the table is made."""

    table: pa.Table
    schema: pa.Schema

    @property
    def rows(self) -> int:
        return int(self.table.num_rows)

    @property
    def size(self) -> int:
        try:
            return int(self.table.nbytes)
        except pa.ArrowException:  # view types cannot tell which bytes are a slice's
            return int(self.table.get_total_buffer_size())

    def read(self, columns: Sequence[str], *, dictionaries: bool = False) -> pa.Table:
        if not columns:
            return self.table.select([])
        return pa.Table.from_arrays([self._column(name, dictionaries) for name in columns], names=list(columns))

    def _column(self, name: str, dictionaries: bool) -> pa.ChunkedArray:
        column, dtype = self.table[name], self.schema.field(name).type
        try:
            if dictionaries and dtype == pa.string() and pa.types.is_dictionary(column.type):
                return pa.chunked_array(map(_text_dictionary, column.chunks), TEXT_DICTIONARY)
            return conform_column(column, dtype)
        except pa.ArrowInvalid as error:
            raise InvalidInput(f"Column {name!r} cannot be read as {dtype}: {error}") from None

    def bounds(self, column: ColumnPath) -> Bounds | None:
        if isinstance(column, tuple):
            return self.bounds(column[0]) if len(column) == 1 else None
        dtype = self.schema.field(column).type
        if not (pa.types.is_temporal(dtype) or pa.types.is_integer(dtype)):
            return None
        values = self._column(column, False)
        low, high = (to_python(pa.repeat(extreme, 1))[0] for extreme in pc.min_max(values).values())
        return None if low is None or high is None else Bounds(low, high, values.null_count)

    def __reduce__(self) -> tuple[Any, ...]:
        # Pickling a slice would take all of the table's buffers with it.
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, self.schema) as writer:
            writer.write_table(self.read(self.schema.names))
        return _restore, (sink.getvalue(),)


def _restore(stream: pa.Buffer) -> TableFragment:
    table = pa.ipc.open_stream(stream).read_all()
    return TableFragment(table, table.schema)


def _text_dictionary(chunk: pa.DictionaryArray) -> pa.Array:
    """Return the same values with a dictionary that has no null and no repeat, as one from Parquet would be."""
    entries = conform_column(pa.chunked_array([chunk.dictionary]), pa.string()).chunk(0).dictionary_encode()
    return pa.DictionaryArray.from_arrays(entries.indices.take(chunk.indices), entries.dictionary, safe=False)


def open_table(data: Any, name: str = "the data frame") -> Source:
    table = _to_arrow(data, name)
    schema = spark_schema(table.schema, name)
    starts = range(0, table.num_rows, MAX_ROWS)
    return Source(name, schema, [TableFragment(table.slice(start, MAX_ROWS), schema) for start in starts])


def _to_arrow(data: Any, name: str) -> pa.Table:
    if isinstance(data, pa.Table):
        return data
    pandas, polars = sys.modules.get("pandas"), sys.modules.get("polars")
    if pandas and isinstance(data, pandas.DataFrame):
        return _from_pandas(data)
    if polars and isinstance(data, polars.DataFrame | polars.LazyFrame):
        frame = data.lazy().collect()
        if wide := [column for column, dtype in frame.schema.items() if "Int128" in str(dtype)]:
            raise InvalidInput(f"Column {wide[0]!r} holds 128-bit integers. Cast them to Int64, Decimal or String.")
        return frame.to_arrow()
    if hasattr(data, "__arrow_c_stream__"):
        try:
            return pa.RecordBatchReader.from_stream(data).read_all()
        except pa.ArrowInvalid as error:
            raise InvalidInput(f"Could not read {name} as a table: {error}") from None
    raise InvalidInput(
        f"A {type(data).__name__} is not a source. Give a path or URI, or a pandas, Polars or Arrow table.", "source"
    )


def _from_pandas(frame: Any) -> pa.Table:
    """Convert as pandas means it: NaN is null, and an index that has a name or holds times is a column."""
    levels = [frame.index.get_level_values(level) for level in range(frame.index.nlevels)]
    named = [("index" if level.name is None and level.dtype.kind == "M" else level.name, level) for level in levels]
    columns = [(name, level) for name, level in named if name is not None and name not in frame.columns]
    arrays, names = [], []
    for label, values in [*columns, *frame.items()]:
        names.append(".".join(map(str, label)) if isinstance(label, tuple) else str(label))
        try:
            arrays.append(pa.array(values, from_pandas=True))
        except (pa.ArrowException, TypeError, OverflowError) as error:
            raise InvalidInput(
                f"Column {names[-1]!r} of the data frame has no single type ({error})."
                ' Convert it, for example with .astype("string").'
            ) from None
    return pa.Table.from_arrays(arrays, names=names)
