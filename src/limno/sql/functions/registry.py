"""How a function is declared, and what its definition is handed."""

import ast
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import pyarrow as pa
from pyarrow.types import is_integer, is_list, is_map, is_nested

from limno.errors import InvalidInput
from limno.sql import types
from limno.sql.casts import cast
from limno.sql.clock import Clock
from limno.sql.engine import constants_of
from limno.sql.scope import Session, as_array
from limno.sql.types import NULL, STRING, TIMES, is_number
from limno.sql.values import Value, commas, fail, fill, literal, typed

MANY = 10_000  # arguments
MAX_SIZE = 1_000_000  # characters or elements that one call may make up from nothing
_KINDS = {
    "binary": types.BINARY, "bigint": types.BIGINT, "boolean": types.BOOLEAN, "date": types.DATE,
    "double": types.DOUBLE, "int": types.INT, "local": types.TIMESTAMP_NTZ, "string": STRING,
    "timestamp": types.TIMESTAMP,
}  # fmt: skip


class Arguments(Protocol):
    def __len__(self) -> int: ...

    def value(self, index: int) -> Value: ...

    def label(self, index: int) -> str | None:
        """Return the alias or column name of an argument."""

    def arity(self, index: int) -> int:
        """Return how many variables a lambda takes, or 0 for any other argument."""

    def body(self, index: int, variables: Sequence[Value]) -> Value:
        """Return what a lambda gives for these values."""

    def variable(self, number: int) -> str:
        """Return the first or second name that no enclosing lambda uses."""


@dataclass(frozen=True)
class Call:
    name: str
    arguments: Arguments
    session: Session
    # The rest is for aggregates and window functions.
    collect: Callable[[str, pa.DataType, str | None], Value] | None = None
    is_distinct: bool = False
    ignores_nulls: bool = False
    order: Sequence[tuple[Value, str]] = ()  # of WITHIN GROUP
    has_window: bool = False

    def __len__(self) -> int:
        return len(self.arguments)

    @property
    def clock(self) -> Clock:
        return self.session.clock

    @cached_property
    def _translated(self) -> dict[int, Value]:
        return {}

    def get(self, index: int, kind: str = "any", default: object = None) -> Value:
        """Return an argument, cast to a kind of value as Spark would by itself."""
        if index not in self._translated:
            self._translated[index] = self.arguments.value(index) if index < len(self) else literal(default)
        if (value := _coerce(self._translated[index], kind, self.clock)) is None:
            wanted = "timestamp" if kind == "local" else kind
            raise self.error(
                f"argument {index + 1} must be of type {wanted}, not {types.type_name(self._translated[index].type)}"
            )
        return value

    def all(self, kind: str = "any", start: int = 0) -> list[Value]:
        return [self.get(index, kind) for index in range(start, len(self))]

    def constant(self, index: int, kind: str, default: object = None) -> Any:
        value = self.get(index, kind, default)
        constant = value.constant
        if constant is None and value.is_fixed:
            (constant,) = constants_of([value])
        if constant is None:
            raise self.error(f"argument {index + 1} must be a constant, and not null")
        return constant

    def aggregate(
        self, function: str, dtype: pa.DataType, *values: Value, where: str | None = None, tail: str = ""
    ) -> Value:
        """Return the column that holds one of DuckDB's aggregates, under this call's DISTINCT, FILTER and OVER."""
        assert self.collect
        return typed(
            self.collect(f"{function}({'DISTINCT ' * self.is_distinct}{commas(values)}{tail})", dtype, where).sql, dtype
        )

    def error(self, problem: str) -> InvalidInput:
        return InvalidInput(f"In {self.name}, {problem}.")


Build = Callable[[Call], Value]


@dataclass(frozen=True)
class Function:
    build: Build
    fewest: int
    most: int
    role: str  # scalar, aggregate, window or generator
    clauses: tuple[str, ...]  # which of DISTINCT, IGNORE NULLS and WITHIN GROUP it takes


FUNCTIONS: dict[str, Function] = {}


def function(
    names: str, fewest: int, most: int | None = None, role: str = "scalar", clauses: tuple[str, ...] = ()
) -> Callable[[Build], Build]:
    def register(build: Build) -> Build:
        FUNCTIONS.update(dict.fromkeys(names.split(), Function(build, fewest, most or fewest, role, clauses)))
        return build

    return register


def define(names: str, signature: str, template: str) -> None:
    """Declare a function that is one template. In `number, int=1 -> same`, `same` is the first one's type."""
    inputs, _, output = signature.partition(" -> ")
    parameters = [parameter.partition("=") for parameter in inputs.split(", ") if parameter]

    @function(names, sum(not default for _, _, default in parameters), len(parameters))
    def build(call: Call) -> Value:
        values = [
            call.get(n, kind, ast.literal_eval(default or "None")) for n, (kind, _, default) in enumerate(parameters)
        ]
        return fill(
            template.replace("{name}", call.name), values[0].type if output == "same" else _KINDS[output], *values
        )


def within_size(size: str, result: str, guarded: str) -> str:
    """Return a template that refuses to build a huge value, which DuckDB could neither count nor interrupt.

    The refusal stands in for the `guarded` argument, since DuckDB computes even a branch not taken if it is constant.
    """
    refusal = fail(f"A function may make at most {MAX_SIZE:,} characters or elements.")
    return result.replace(guarded, f"(CASE WHEN {size} > {MAX_SIZE} THEN {refusal} ELSE {guarded} END)")


def _coerce(value: Value, kind: str, clock: Clock) -> Value | None:
    source = value.type
    if kind == "any":
        return value
    if kind == "array":
        return array if is_list((array := as_array(value)).type) else None
    if kind == "map":
        return value if is_map(source) else None
    if kind in ("number", "integer"):
        if source in (STRING, NULL):
            return cast(value, types.DOUBLE if kind == "number" else types.BIGINT, clock)
        return value if (is_number if kind == "number" else is_integer)(source) else None
    to = _KINDS[kind]
    if kind == "local" and source == STRING:  # the text may name a zone
        value = cast(value, types.TIMESTAMP, clock)
    is_alike = (is_number(source) and is_number(to)) or (source in TIMES and to in TIMES)
    is_printable = to == STRING and not is_nested(source)
    return cast(value, to, clock) if is_alike or is_printable or source in (to, STRING, NULL) else None
