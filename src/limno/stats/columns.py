"""The columns that get profiled, struct fields included, and the kinds that decide their metrics."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import Flag, auto

import pyarrow as pa

from limno.spec.profile import TABLE_ROW


class Kind(Flag):
    FLOAT = auto()
    INTEGER = auto()
    DECIMAL = auto()
    BOOLEAN = auto()
    TEXT = auto()
    BINARY = auto()
    TIME = auto()
    COLLECTION = auto()
    STRUCT = auto()
    TABLE = auto()

    NUMBER = FLOAT | INTEGER | DECIMAL
    CATEGORY = TEXT | BOOLEAN | INTEGER
    COLUMN = NUMBER | CATEGORY | BINARY | TIME | COLLECTION | STRUCT


_KINDS = (
    (pa.types.is_floating, Kind.FLOAT),
    (pa.types.is_integer, Kind.INTEGER),
    (pa.types.is_decimal, Kind.DECIMAL),
    (pa.types.is_boolean, Kind.BOOLEAN),
    (pa.types.is_binary, Kind.BINARY),
    (pa.types.is_temporal, Kind.TIME),
    (pa.types.is_struct, Kind.STRUCT),
    (pa.types.is_nested, Kind.COLLECTION),
)


def kind_of(data_type: pa.DataType) -> Kind:
    return next((kind for matches, kind in _KINDS if matches(data_type)), Kind.TEXT)


@dataclass(frozen=True)
class Column:
    name: str  # `parent.child` for a struct's field
    path: tuple[str, ...]
    type: pa.DataType
    kind: Kind

    def values_in(self, top_level: pa.ChunkedArray) -> pa.ChunkedArray:
        """Given the column `path[0]`, return this one. A field of a null struct is null."""
        for name in self.path[1:]:
            top_level = top_level.flatten()[top_level.type.get_field_index(name)]
        return top_level


WHOLE_TABLE = Column(TABLE_ROW, (), pa.null(), Kind.TABLE)


def columns_of(schema: pa.Schema) -> list[Column]:
    """Return every column in table order, each struct followed by its fields."""
    columns = [column for field in schema for column in _with_fields(field, ())]
    taken = {column.name for column in columns if len(column.path) > 1} | {TABLE_ROW}
    # A column that is really called `a.b` stands back, in quotes, for the field b of a struct a.
    return [
        replace(column, name=f"`{column.name}`") if len(column.path) == 1 and column.name in taken else column
        for column in columns
    ]


def _with_fields(field: pa.Field, parents: tuple[str, ...]) -> Iterator[Column]:
    path = (*parents, field.name)
    yield Column(".".join(path), path, field.type, kind_of(field.type))
    for child in field.type if pa.types.is_struct(field.type) else ():
        yield from _with_fields(child, path)
