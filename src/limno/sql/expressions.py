"""Row-level expressions, such as slices. Libraries for SQL load only when an expression is more than a name."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import pyarrow as pa

from limno.spec.zones import zone_named
from limno.sql import types
from limno.sql.clock import Clock
from limno.sql.printing import to_text
from limno.sql.values import Value, columns_in

_NOT_NAMES = {"true", "false", "null", "current_date", "current_timestamp"}


@dataclass(frozen=True)
class Expression:
    type: pa.DataType
    _inputs: Mapping[str, str]  # the source's name for each column that the SQL reads
    _sql: str | None = None  # None for a bare column

    @property
    def columns(self) -> tuple[str, ...]:
        """The top-level columns that `evaluate` needs."""
        return tuple(self._inputs.values())

    def evaluate(self, table: pa.Table) -> pa.ChunkedArray:
        """Return one value for each row, in order. A bare column comes back as it is, dictionary-encoded or not."""
        if self._sql is None:
            return table.column(self.columns[0])
        from limno.sql.engine import from_duckdb, run_on

        inputs = {name: table.column(column) for name, column in self._inputs.items()} or {"row": pa.nulls(len(table))}
        return from_duckdb(run_on(inputs, f"SELECT {self._sql} FROM t").column(0), self.type)


def compile_expression(text: str, schema: pa.Schema, timezone: str = "UTC") -> Expression:
    """Check one Spark SQL expression against a schema. It may not aggregate or differ from run to run."""
    if re.fullmatch(r"[^\W\d]\w*", text) and text in schema.names and text.lower() not in _NOT_NAMES:
        return Expression(types.logical(schema.field(text).type), {"c0": text})
    from limno.sql.engine import for_output
    from limno.sql.scope import Scope, Session, columns_of
    from limno.sql.syntax import bounded_depth, parse_expression
    from limno.sql.translator import Translator

    session = Session(Clock(zone_named(timezone)))
    columns = columns_of(schema, session)
    with bounded_depth():
        value = for_output(Translator(session, Scope(columns), "an expression on single rows")(parse_expression(text)))
    read = columns_in(value.sql)
    expression = Expression(
        value.type, {column.value.sql: column.name for column in columns if column.value.sql in read}, value.sql
    )
    expression.evaluate(no_rows(schema))  # DuckDB finds a bad regular expression only now
    return expression


def no_rows(schema: pa.Schema) -> pa.Table:
    """Return an empty table. `Schema.empty_table` would import pandas."""
    return pa.Table.from_batches([], schema)


def spark_text(values: pa.Array, timezone: str = "UTC") -> pa.Array:
    """Return values as Spark casts them to string."""
    dtype = types.logical(values.type)
    if dtype in (types.STRING, types.BOOLEAN, types.NULL) or pa.types.is_integer(dtype):
        return values.cast(types.STRING)
    sql = to_text(Value("c0", dtype), Clock(zone_named(timezone))).sql
    texts = Expression(types.STRING, {"c0": "values"}, sql).evaluate(pa.Table.from_arrays([values], ["values"]))
    return pa.concat_arrays(texts.chunks or [pa.nulls(0, types.STRING)])
