"""A table as the engine sees it: a schema, and fragments that can be read anywhere."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import pyarrow as pa

ColumnPath = str | tuple[str, ...]  # a top-level column, or the names that lead to a field of a struct


@dataclass(frozen=True)
class Location:
    """Where a table is stored. The options may hold credentials, so they are never shown."""

    uri: str
    options: Mapping[str, str] = field(default_factory=dict, repr=False, hash=False)


class Bounds(NamedTuple):
    """Python values that every non-null value of a column lies between, inclusive. They need not be tight."""

    low: Any
    high: Any
    nulls: int | None  # None where unknown


class Fragment(Protocol):
    """Some rows of a table, as plain data that pickles. Several threads may read one at once."""

    @property
    def rows(self) -> int:
        """The exact number of rows that `read` returns."""

    @property
    def size(self) -> int:
        """Bytes in storage."""

    def read(self, columns: Sequence[str], *, dictionaries: bool = False) -> pa.Table:
        """Return these top-level columns in this order, with the source's types and the same row order each time.

        With `dictionaries`, a top-level text column may come as dictionary<int32, string> where that is cheaper.
        """

    def bounds(self, column: ColumnPath) -> Bounds | None:
        """Return what statistics say of a column, without reading it."""


@dataclass(frozen=True)
class Source:
    """One version of a table.

    Its types are those that Spark has: bool, int8 to int64, float32, float64, decimal128, string, binary, date32,
    timestamp[us] in UTC or with no zone, and list, map and struct of those.
    """

    name: str  # for messages
    schema: pa.Schema
    fragments: Sequence[Fragment]
    # Only a Delta table has these three.
    location: Location | None = None
    table_id: str | None = None
    version: int | None = None
