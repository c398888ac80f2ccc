"""One read-only Spark SQL query over tables that the caller resolves."""

from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
from sqlglot import exp

from limno.errors import InvalidInput
from limno.lake.source import Source
from limno.lake.types import arrow_type
from limno.spec.zones import zone_named
from limno.sql import types
from limno.sql.casts import cast
from limno.sql.clock import Clock
from limno.sql.engine import constants_of, for_output, out_of_memory
from limno.sql.functions.arrays import array_of
from limno.sql.names import TableName
from limno.sql.planner import Planner, Resolver, View, cte_named_by, full_name
from limno.sql.results import store
from limno.sql.running import Limits, Plan
from limno.sql.scans import Filtered
from limno.sql.scope import Session
from limno.sql.syntax import bounded_depth, parse_statement
from limno.sql.values import Value, commas, literal, within_limit

__all__ = ["Filtered", "Limits", "Parameter", "Query", "Resolver", "View", "parse_query"]

_USUAL = Limits()


class Parameter(NamedTuple):
    """A parameter as the REST API gives it: text, and the name of the Spark type to read it as."""

    value: str | None
    type: str | None = None


@dataclass(frozen=True)
class Query:
    text: str
    defaults: tuple[str, str]  # catalog and schema
    tables: tuple[TableName, ...]  # that it names itself; those behind its views reach the views' resolvers
    parameters: tuple[str, ...]
    _tree: exp.Expr

    def run(
        self,
        resolve: Resolver,
        parameters: Mapping[str, object] | None = None,
        *,
        limits: Limits = _USUAL,
        timezone: str = "UTC",
        now: datetime | None = None,
    ) -> pa.Table:
        plan, batches, size = self._plan(resolve, parameters, timezone, now), [], 0
        with closing(plan.tables(limits)) as pieces:
            for piece in pieces:
                batches += piece.to_batches()
                if (size := size + piece.get_total_buffer_size()) > limits.memory:
                    raise out_of_memory()
        return pa.Table.from_batches(batches, plan.schema)

    def output_schema(self, resolve: Resolver, parameters: Mapping[str, object] | None = None) -> pa.Schema:
        """Check the query and return its columns, without reading any data."""
        plan = self._plan(resolve, parameters)
        plan.check()
        return plan.schema

    def to_source(self, name: str, resolve: Resolver, folder: Path, *, limits: Limits = _USUAL) -> Source:
        """Stream the result, however large, to files in a folder that the caller makes and later removes."""
        plan = self._plan(resolve, None)
        with closing(plan.tables(limits)) as pieces:
            return store(name, plan.schema, pieces, folder)

    def _plan(
        self,
        resolve: Resolver,
        parameters: Mapping[str, object] | None,
        timezone: str = "UTC",
        now: datetime | None = None,
    ) -> Plan:
        clock = Clock(zone_named(timezone), (now or datetime.now(UTC)).astimezone(UTC))
        with bounded_depth():
            given = {name: _parameter(name, value, clock) for name, value in (parameters or {}).items()}
            planner = Planner(Session(clock, given, is_random=True), resolve, self.defaults)
            relation = planner.query(self._tree)
            outputs = [for_output(column.value) for column in relation.columns]
            sql = f"SELECT {commas(outputs)} FROM {relation.render_all()}"
        schema = pa.schema([(column.name, value.type) for column, value in zip(relation.columns, outputs, strict=True)])
        return Plan(within_limit(sql), schema, planner.scans)


def parse_query(text: str, catalog: str = "main", schema: str = "default") -> Query:
    """Parse one query. Names of one or two parts are completed from `catalog` and `schema`."""
    tree = parse_statement(text)
    named = [table for table in tree.find_all(exp.Table, bfs=False) if not isinstance(table.this, exp.Func)]
    tables = [full_name(table, (catalog, schema)) for table in named if not cte_named_by(table)]
    parameters = [node.name for node in tree.find_all(exp.Placeholder, bfs=False)]
    if "?" in parameters:
        raise InvalidInput("Give each parameter a name, as in :day, in place of ?.")
    return Query(text, (catalog, schema), tuple(dict.fromkeys(tables)), tuple(dict.fromkeys(parameters)), tree)


def _parameter(name: str, given: object, clock: Clock) -> Value:
    try:
        if isinstance(given, list | tuple) and not isinstance(given, Parameter):
            return array_of([_parameter(name, one, clock) for one in given], clock)
        if isinstance(given, datetime) and given.tzinfo is None:
            given = given.replace(tzinfo=clock.zone)
        if not isinstance(given, Parameter):
            return literal(given)
        value = cast(literal(given.value), arrow_type(given.type or "string"), clock)
        if value.type in (types.STRING, *types.TIMES) or pa.types.is_nested(value.type):
            constants_of([value])  # a bad value is reported here, under its name
            return value
        return literal(constants_of([value])[0], value.type)
    except InvalidInput as error:
        raise InvalidInput(f"Parameter :{name}: {error}", "parameters") from None
