"""The one place that runs SQL: a DuckDB that can reach nothing but the Arrow data it is handed."""

import re
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import Any

import duckdb
import pyarrow as pa

from limno.errors import InvalidInput, LimitExceeded
from limno.sql import types
from limno.sql.values import OWN_ERROR, Value, typed

_AT_START: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "allow_community_extensions": False,
    "allow_persistent_secrets": False,
    "temp_directory": "",
}
_LOCK_DOWN = (
    "SET TimeZone = 'UTC'; SET enable_progress_bar = false; SET python_enable_replacements = false;"
    " SET enable_external_access = false; SET lock_configuration = true"
)
_PLAIN_WORDS = {
    "Overflow|Could not cast value|can't be cast": "A number is too large for its type. Cast it to a wider"
    " type, or use try_cast, try_add or try_multiply to get null.",
    "More than one row returned by a subquery": "A subquery used as a value returned more than one row. Aggregate it or"
    " add LIMIT 1.",
    "subqueries in lambda": "A subquery cannot be used inside a lambda function. Select it as a column first.",
    "Map keys": "A map's keys must be distinct and not null.",
    "perl operator|repetition operator|invalid escape sequence|missing [])]|unexpected \\)|invalid character class"
    "|no argument for repetition|trailing \\\\": "A regular expression is malformed, or uses what is not supported.",
}
_of_thread = threading.local()


class Stream:
    """Rows that DuckDB can scan any number of times. It sees only the C interface, so it filters them itself."""

    def __init__(self, schema: pa.Schema, batches: Callable[[], Iterator[pa.RecordBatch]]) -> None:
        self._schema, self._batches = schema, batches

    def __arrow_c_schema__(self) -> object:
        return self._schema.__arrow_c_schema__()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return pa.RecordBatchReader.from_batches(self._schema, self._batches()).__arrow_c_stream__()


def connect(threads: int = 1, memory: int | None = None) -> duckdb.DuckDBPyConnection:
    config = {**_AT_START, "threads": threads} | ({"memory_limit": f"{memory}B"} if memory else {})
    return duckdb.connect(config=config).execute(_LOCK_DOWN)


def thread_connection() -> duckdb.DuckDBPyConnection:
    if not hasattr(_of_thread, "connection"):
        _of_thread.connection = connect()
    connection: duckdb.DuckDBPyConnection = _of_thread.connection
    return connection


def run_on(columns: Mapping[str, pa.ChunkedArray | pa.Array], sql: str) -> pa.Table:
    """Run a query in this thread on a table `t` of these columns."""
    return run_on_parts([to_duckdb(columns)], sql, thread_connection())


def run_on_parts(parts: Iterable[pa.Table], sql: str, connection: duckdb.DuckDBPyConnection) -> pa.Table:
    """Run a query that scans `t` once, taking its parts as they are needed. There must be at least one."""
    parts = iter(parts)
    first = next(parts)
    batches = (batch for part in chain([first], parts) for batch in part.to_batches())
    with plain_errors():
        connection.register("t", Stream(first.schema, lambda: batches))
        try:
            return connection.sql(sql).to_arrow_table()
        finally:
            connection.unregister("t")


def constants_of(values: Sequence[Value]) -> tuple[Any, ...]:
    """Compute values that read no column."""
    with plain_errors():
        return thread_connection().execute(f"SELECT {', '.join(value.sql for value in values)}").fetchall()[0]


def to_duckdb(columns: Mapping[str, pa.ChunkedArray | pa.Array]) -> pa.Table:
    arrays = [_relabel(column, types.physical(column.type)) for column in columns.values()]
    return pa.Table.from_arrays(arrays, names=list(columns))


def for_output(value: Value) -> Value:
    """Return a value in the form in which it leaves DuckDB."""
    if value.type == types.MONTHS:
        return Value(f"to_months({value})", value.type)
    plain = {types.DAYS: types.DURATION, types.MONTHS: types.INT}
    return typed(
        value.sql,
        types.rebuild(value.type, lambda leaf: types.STRING if leaf == types.VARIANT else plain.get(leaf, leaf)),
    )


def from_duckdb(column: pa.ChunkedArray | pa.Array, dtype: pa.DataType) -> pa.ChunkedArray:
    if types.rebuild(dtype, lambda leaf: types.INT if leaf == types.NULL else leaf) != dtype:  # DuckDB has no void
        column = pa.chunked_array([pa.array(column.to_pylist(), types.physical(dtype))])
    return _relabel(column, dtype)


def _relabel(column: pa.ChunkedArray | pa.Array, dtype: pa.DataType) -> pa.ChunkedArray:
    chunks = column.chunks if isinstance(column, pa.ChunkedArray) else [column]
    is_same = column.type == dtype and not pa.types.is_nested(dtype)
    return pa.chunked_array(chunks if is_same else [chunk.view(dtype) for chunk in chunks], dtype)


@contextmanager
def plain_errors() -> Iterator[None]:
    """Turn DuckDB's errors, which speak of SQL that the user never saw, into ours."""
    try:
        yield
    except (duckdb.Error, OSError, pa.ArrowInvalid) as error:  # a streamed result reports through Arrow
        raise _explain(str(error)) from None


def _explain(message: str) -> InvalidInput:
    if OWN_ERROR in message:
        return InvalidInput(message.split(OWN_ERROR, 1)[1].split("\n\nLINE ")[0])
    if message.startswith("Out of Memory"):
        return out_of_memory()
    if "expression depth" in message:
        return LimitExceeded("The SQL is nested too deeply. Split it into smaller steps.")
    first_line = message.partition("\n")[0]
    for sign, words in _PLAIN_WORDS.items():
        if re.search(sign, first_line):
            return InvalidInput(words)
    return InvalidInput(f"The SQL could not be run: {re.sub(r'^[A-Za-z ]+ Error: ', '', first_line)[:300]}")


def out_of_memory() -> LimitExceeded:
    return LimitExceeded(
        "The query needs more memory than its limit. Select fewer rows or columns, or raise the limit."
    )
