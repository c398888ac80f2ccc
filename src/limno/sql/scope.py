"""What names mean: the columns in reach of an expression, and the settings of a whole statement."""

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import pyarrow as pa
from pyarrow.types import is_integer, is_list, is_map, is_struct

from limno.errors import InvalidInput, LimitExceeded, suggest
from limno.sql import types, values
from limno.sql.casts import cast
from limno.sql.clock import Clock
from limno.sql.values import Value

MAX_COLUMNS = 200_000  # over all steps of a statement, which bounds views and CTEs that multiply
_COMMIT_FRESHNESS = ["status", "error_code", "last_value", "predicted_value"]


@dataclass(frozen=True)
class Session:
    clock: Clock
    parameters: Mapping[str, Value] = field(default_factory=dict)
    is_random: bool = False  # whether rand() and the like may be used
    _numbers: Iterator[int] = field(default_factory=itertools.count)

    def new_name(self) -> str:
        if (number := next(self._numbers)) > MAX_COLUMNS:
            raise LimitExceeded("The query is too complex once its views and CTEs are written out. Simplify it.")
        return f"c{number}"


@dataclass(frozen=True)
class Column:
    name: str
    value: Value
    qualifier: tuple[str, ...] = ()  # the alias or full name of its table, in lower case
    is_merged: bool = False  # a USING join stands in for it, so only a qualified name finds it

    def is_under(self, qualifier: Sequence[str]) -> bool:
        if not qualifier:
            return not self.is_merged
        return self.qualifier[-len(qualifier) :] == tuple(part.lower() for part in qualifier)


@dataclass(frozen=True)
class Scope:
    columns: Sequence[Column] = ()

    @cached_property
    def _by_name(self) -> dict[str, list[Column]]:
        by_name: dict[str, list[Column]] = {}
        for column in self.columns:
            by_name.setdefault(column.name.lower(), []).append(column)
        return by_name

    def find(self, parts: Sequence[str]) -> tuple[Value, Sequence[str]] | None:
        """Return the column that a dotted name starts with, and the parts that are left."""
        for size in reversed(range(min(len(parts), 4))):
            found = [column for column in self._by_name.get(parts[size].lower(), ()) if column.is_under(parts[:size])]
            if len({column.name for column in found}) > 1 and len({column.qualifier for column in found}) == 1:
                found = [column for column in found if column.name == parts[size]] or found
            if len({column.value.sql for column in found}) > 1:
                raise InvalidInput(
                    f"The name {'.'.join(parts[: size + 1])!r} fits several columns. Add its table, or an alias."
                )
            if found:
                return found[0].value, parts[size + 1 :]
        return None

    def unknown(self, parts: Sequence[str], others: Sequence[str] = ()) -> InvalidInput:
        is_qualified = len(parts) > 1 and any(column.is_under(parts[:1]) for column in self.columns)
        known = [column.name for column in self.columns if not is_qualified or column.is_under(parts[:1])]
        if len(parts) > 1 and not is_qualified:
            known += [column.qualifier[-1] for column in self.columns if column.qualifier]
        name = parts[is_qualified]
        return InvalidInput(f"There is no column {name!r}. {suggest(name, [*known, *others], 'Columns')}")


@dataclass
class Steps:
    """Expressions that an earlier step of the query computes, each once, and the columns that hold them."""

    new_name: Callable[[], str]
    names: dict[str, str] = field(default_factory=dict)  # by SQL

    def add(self, sql: str, dtype: pa.DataType) -> Value:
        if sql not in self.names:
            self.names[sql] = self.new_name()
        return Value(self.names[sql], dtype)

    def select_list(self, needed: set[str] | None = None) -> list[str]:
        return [f"{sql} AS {name}" for sql, name in self.names.items() if needed is None or name in needed]


def member(value: Value, name: str, clock: Clock) -> Value:
    """Return `value.name`: a struct's field, a map's value, or that field of each struct in an array."""
    if is_struct(value.type):
        for spelling in (str, str.lower):
            names = [spelling(known) for known in value.type.names]
            if spelling(name) in names:
                return values.field(value, names.index(spelling(name)))
        raise InvalidInput(f"There is no field {name!r}. {suggest(name, value.type.names, 'Fields')}")
    if is_map(value.type):
        return element(value, values.literal(name), clock)
    if is_list(value.type) and is_struct(value.type.value_type):
        return values.each(value, lambda struct: member(struct, name, clock))
    raise InvalidInput(f"A value of type {types.type_name(value.type)} has no field {name!r}.")


def element(value: Value, key: Value, clock: Clock) -> Value:
    """Return `value[key]`. Arrays count from 0, and what is not there is null."""
    if is_map(value.type):
        return Value(
            f"map_extract_value({value}, {cast(key, value.type.key_type, clock, safe=True)})", value.type.item_type
        )
    if is_struct(value.type) and isinstance(key.constant, str):
        return member(value, key.constant, clock)
    if is_commit_freshness(value) and key.constant == 0:
        return value
    value = as_array(value)
    if not is_list(value.type) or not (is_integer(key.type) or key.type in (types.STRING, types.NULL)):
        names = f"{types.type_name(value.type)} cannot be indexed by {types.type_name(key.type)}"
        raise InvalidInput(f"A value of type {names}. Index an array by an integer, or a map by a key.")
    index = cast(key, types.BIGINT, clock)
    return Value(f"list_extract({value}, nullif(greatest({index}, -1), -1) + 1)", value.type.value_type)


def is_commit_freshness(value: Value) -> bool:
    return bool(is_struct(value.type) and value.type.names == _COMMIT_FRESHNESS)


def as_array(value: Value) -> Value:
    """Published queries read the health results' commit_freshness both as the struct it is and as an array of one."""
    if is_commit_freshness(value):
        return values.fill("CASE WHEN {0} IS NOT NULL THEN [{0}] END", pa.list_(value.type), value)
    return values.null(pa.list_(types.NULL)) if value.type == types.NULL else value


def columns_of(schema: pa.Schema, session: Session, qualifier: tuple[str, ...] = ()) -> list[Column]:
    """Return a new column for each field of a table."""
    names = [session.new_name() for _ in schema]
    return [
        Column(part.name, Value(name, types.logical(part.type), origin=values.Origin(name, (part.name,))), qualifier)
        for name, part in zip(names, schema, strict=True)
    ]
