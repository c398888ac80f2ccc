"""Feed a table to DuckDB: only the columns that the query reads, from the files that can hold its rows."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC
from typing import Any

import pyarrow as pa

from limno.lake.ahead import overlapping
from limno.lake.prefetch import prefetched
from limno.lake.source import Fragment, Source
from limno.sql import types
from limno.sql.engine import Stream, constants_of, to_duckdb
from limno.sql.scope import Column
from limno.sql.values import Comparison

_READ_AHEAD = 3  # fragments
_MAY_HOLD: dict[str, Callable[[Any, Any, Any], bool]] = {
    "=": lambda low, high, constant: low <= constant <= high,
    "<": lambda low, high, constant: low < constant,
    "<=": lambda low, high, constant: low <= constant,
    ">": lambda low, high, constant: high > constant,
    ">=": lambda low, high, constant: high >= constant,
}


@dataclass(frozen=True)
class Filtered:
    """A table of which the query may see only some rows. They are chosen before any SQL runs on them."""

    source: Source
    columns: Sequence[str]
    keep: Callable[[pa.Table], pa.Array | pa.ChunkedArray]  # given those columns, true for each row to keep
    redact: Callable[[pa.Table], pa.Table] = lambda rows: rows  # given the kept rows, with any of their columns


@dataclass
class Scan:
    name: str  # as DuckDB knows it
    table: Source | Filtered
    columns: Sequence[Column]
    needed: set[str] = field(default_factory=set)
    comparisons: list[Comparison] = field(default_factory=list)  # true of every row that matters

    @property
    def source(self) -> Source:
        return self.table.source if isinstance(self.table, Filtered) else self.table

    def render(self, needed: set[str]) -> str:
        self.needed |= needed
        return self.name

    def stream(self, watch: Callable[[Iterator[pa.RecordBatch]], Iterator[pa.RecordBatch]]) -> Stream:
        columns = [column for column in self.columns if column.value.sql in self.needed]
        fields = [(column.value.sql, types.physical(column.value.type)) for column in columns]
        schema = pa.schema(fields or [(f"{self.name}_row", types.NULL)])

        def read(fragment: Fragment) -> pa.Table:
            rows = self._read(fragment, [column.name for column in columns])
            return to_duckdb(dict(zip(schema.names, rows.columns if columns else [pa.nulls(len(rows))], strict=True)))

        def batches() -> Iterator[pa.RecordBatch]:
            names = [
                *(column.name for column in columns),
                *(self.table.columns if isinstance(self.table, Filtered) else ()),
            ]
            for table in overlapping(read, prefetched(self._fragments(), names), at_once=_READ_AHEAD):
                yield from table.to_batches(max_chunksize=122_880)  # DuckDB's threads take one batch each

        return Stream(schema, lambda: watch(batches()))

    def _read(self, fragment: Fragment, names: list[str]) -> pa.Table:
        if not isinstance(self.table, Filtered):
            return fragment.read(names)
        rows = fragment.read(list(dict.fromkeys([*names, *self.table.columns])))
        return self.table.redact(rows.filter(self.table.keep(rows.select(list(self.table.columns))))).select(names)

    def _fragments(self) -> Sequence[Fragment]:
        fragments = self.source.fragments
        for (_, path), sign, values in self.comparisons:
            dtype = values[0].type
            if pa.types.is_floating(dtype) or pa.types.is_nested(dtype):
                continue
            constants = [
                one.replace(tzinfo=UTC) if dtype == types.TIMESTAMP else one
                for one in constants_of(values)
                if one is not None
            ]
            fragments = [
                fragment
                for fragment in fragments
                if (bounds := fragment.bounds(path if len(path) > 1 else path[0])) is None
                or any(_MAY_HOLD[sign](bounds.low, bounds.high, constant) for constant in constants)
            ]
        return fragments
