"""Custom metrics, checked against the real schemas and ready to compute."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from graphlib import CycleError, TopologicalSorter

import pyarrow as pa
from sqlglot import exp

from limno.errors import InvalidInput, suggest
from limno.lake.types import arrow_type
from limno.spec.profile import TABLE_ROW, CustomMetric, ProfileSpec
from limno.spec.zones import zone_named
from limno.sql import values
from limno.sql.casts import cast
from limno.sql.clock import Clock
from limno.sql.engine import for_output
from limno.sql.expressions import no_rows
from limno.sql.metric_plans import Aggregate, CustomMetrics, Formula, blaming, check_aggregates
from limno.sql.scope import Column, Scope, Session, Steps, columns_of
from limno.sql.syntax import bounded_depth
from limno.sql.templates import render
from limno.sql.translator import Grouping, Translator
from limno.sql.values import Value, columns_in

__all__ = ["CustomMetrics", "compile_metrics"]

_SIDES = ("current_df", "base_df")


def compile_metrics(
    spec: ProfileSpec, source_schema: pa.Schema, profile_schema: pa.Schema, drift_schema: pa.Schema | None = None
) -> CustomMetrics:
    """Check a profile's custom metrics. The last two schemas hold the built-in columns of the metric tables."""
    compiler = _Compiler(spec, Session(Clock(zone_named(spec.timezone), datetime.now(UTC))))
    _check_names(spec.metrics, [*profile_schema.names, *(drift_schema.names if drift_schema else ())])
    source = columns_of(source_schema, compiler.session)
    compiler.source = Scope([*source, *(inner for column in source for inner in _fields_within(column))])
    by_type = {
        kind: [metric for metric in spec.metrics if metric.type == kind] for kind in ("aggregate", "derived", "drift")
    }
    profile_fields = [compiler.field_of(metric) for metric in (*by_type["aggregate"], *by_type["derived"])]
    rows = pa.schema([*profile_schema, *profile_fields])
    for metric in spec.metrics:
        with _blaming(metric):
            compiler.filled_for[metric.name] = set(compiler.input_columns(metric))
    return CustomMetrics(
        profile_fields,
        [compiler.field_of(metric) for metric in by_type["drift"]],
        [plan for metric in by_type["aggregate"] for plan in compiler.aggregates(metric, source_schema)],
        _in_dependency_order([compiler.formula(metric, rows, ("",)) for metric in by_type["derived"]]),
        [compiler.formula(metric, rows, _SIDES) for metric in by_type["drift"]],
        source_schema,
    )


@dataclass
class _Compiler:
    spec: ProfileSpec
    session: Session
    source: Scope = field(default_factory=Scope)
    filled_for: dict[str, set[str]] = field(default_factory=dict)  # the column names whose rows each metric is on

    def field_of(self, metric: CustomMetric) -> pa.Field:
        with _blaming(metric):
            return pa.field(metric.name, arrow_type(metric.output_data_type))

    def aggregates(self, metric: CustomMetric, schema: pa.Schema) -> list[Aggregate]:
        """Return a metric's plan for each of its input columns."""
        plans = []
        with _blaming(metric):
            for column_name in self.input_columns(metric):
                own = {} if column_name == TABLE_ROW else {"input_column": column_name}
                grouping = Grouping(Steps(self.session.new_name), Steps(self.session.new_name))
                translate = Translator(self.session, self.source, "a custom metric", grouping)
                value = self._as_output(translate(self._tree(metric, own)), metric)
                if not grouping.aggregates.names:
                    raise InvalidInput(
                        "It does not aggregate. Use a function such as avg(), or make it a derived metric."
                    )
                read = columns_in(*grouping.aggregates.names)
                inputs = {column.value.sql: column.name for column in self.source.columns if column.value.sql in read}
                plans.append(Aggregate(metric.name, column_name, value, grouping.aggregates.select_list(), inputs))
            check_aggregates(plans, schema)
        return plans

    def formula(self, metric: CustomMetric, rows: pa.Schema, sides: Sequence[str]) -> Formula:
        """Return a derived metric, which reads one profile row, or a drift metric, which reads two."""
        with _blaming(metric):
            columns = [
                (n, column) for n, side in enumerate(sides) for column in columns_of(rows, self.session, (side,))
            ]
            translate = Translator(self.session, Scope([column for _, column in columns]), f"a {metric.type} metric")
            value = self._as_output(translate(self._tree(metric, {side: side for side in sides if side})), metric)
            read = columns_in(value.sql)
            inputs = {
                column.value.sql: (n, rows.field(column.name)) for n, column in columns if column.value.sql in read
            }
            formula = Formula(metric.name, frozenset(self.input_columns(metric)), value, inputs)
            for _, used in inputs.values():
                if formula.column_names.isdisjoint(others := self.filled_for.get(used.name, formula.column_names)):
                    raise InvalidInput(
                        f"It reads {used.name}, which is only on the rows of {', '.join(sorted(others))}, "
                        "so it would always be null. Give it those input_columns."
                    )
            formula.compute([no_rows(rows)] * len(sides))
            return formula

    def _tree(self, metric: CustomMetric, variables: Mapping[str, str]) -> exp.Expr:
        roles = {"prediction_col": self.spec.prediction, "label_col": self.spec.label}
        return render(metric.definition, {key: name for key, name in roles.items() if name} | dict(variables))

    def _as_output(self, value: Value, metric: CustomMetric) -> Value:
        return for_output(cast(value, arrow_type(metric.output_data_type), self.session.clock))

    def input_columns(self, metric: CustomMetric) -> list[str]:
        names = [TABLE_ROW, *(column.name for column in self.source.columns)]
        spellings = {name.lower(): name for name in names} | {name: name for name in names}
        excluded = {name.lower() for name in self.spec.exclude}
        found = []
        for name in metric.input_columns or (TABLE_ROW,):
            if not (spelling := spellings.get(name) or spellings.get(name.lower())):
                raise InvalidInput(f"There is no input column {name!r}. {suggest(name, names, 'Columns')}")
            if name.lower() in excluded:
                raise InvalidInput(f"The input column {name!r} is excluded, so it has no rows. Use {TABLE_ROW!r}.")
            found.append(spelling)
        return list(dict.fromkeys(found))


def _fields_within(column: Column) -> Iterator[Column]:
    """Yield a struct's fields under the names that their profile rows have."""
    if pa.types.is_struct(column.value.type):
        for n, name in enumerate(column.value.type.names):
            inner = Column(f"{column.name}.{name}", values.field(column.value, n))
            yield inner
            yield from _fields_within(inner)


def _check_names(metrics: Sequence[CustomMetric], built_in: Sequence[str]) -> None:
    taken = dict.fromkeys((name.lower() for name in built_in), "a built-in column")
    for metric in metrics:
        with _blaming(metric):
            if not re.fullmatch(r"[^\s,;{}()=.`\x00-\x1f]{1,255}", metric.name):
                raise InvalidInput("A name must have 1 to 255 characters, with no spaces and none of , ; { } ( ) = . `")
            if metric.name.lower() in taken:
                raise InvalidInput(f"Its name is taken by {taken[metric.name.lower()]}. Choose another.")
        taken[metric.name.lower()] = "another custom metric"


def _in_dependency_order(formulas: Sequence[Formula]) -> list[Formula]:
    by_name = {formula.name: formula for formula in formulas}
    needs = {
        formula.name: [part.name for _, part in formula.inputs.values() if part.name in by_name] for formula in formulas
    }
    try:
        return [by_name[name] for name in TopologicalSorter(needs).static_order()]
    except CycleError as error:
        cycle = error.args[1]
        raise InvalidInput(f"Custom metric {cycle[0]!r} depends on itself: {' → '.join(cycle)}.", "metrics") from None


@contextmanager
def _blaming(metric: CustomMetric) -> Iterator[None]:
    with blaming(metric.name), bounded_depth():
        yield
