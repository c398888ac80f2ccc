"""The settings of saved queries and SQL alerts."""

from contextlib import suppress
from datetime import date
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, FiniteFloat, StrictBool, StrictInt, field_validator, model_validator

from limno.errors import InvalidInput
from limno.spec.durations import parse_duration
from limno.spec.fields import Label, Names, Template
from limno.spec.findings import Severity
from limno.spec.model import Model
from limno.spec.schedule import Schedule

HOURLY = "0 0 * * * ?"
# Databricks' names for the comparisons.
OPERATORS = {
    "EQUAL": "=",
    "NOT_EQUAL": "!=",
    "LESS_THAN": "<",
    "LESS_THAN_OR_EQUAL": "<=",
    "GREATER_THAN": ">",
    "GREATER_THAN_OR_EQUAL": ">=",
    "IS_NULL": "is null",
    "IS_NOT_NULL": "is not null",
}
_SPELLINGS = OPERATORS | {"==": "=", "<>": "!=", "≤": "<=", "≥": ">="}


def _upper(text: Any) -> Any:
    return text.upper() if isinstance(text, str) else text


def _sign(text: Any) -> Any:
    return _SPELLINGS.get(text.upper(), text.lower()) if isinstance(text, str) else text


AlertState = Annotated[Literal["UNKNOWN", "OK", "TRIGGERED", "ERROR"], BeforeValidator(_upper)]
Aggregation = Annotated[
    Literal["SUM", "COUNT", "COUNT_DISTINCT", "AVG", "MEDIAN", "MIN", "MAX", "STDDEV"], BeforeValidator(_upper)
]
Operator = Annotated[Literal["=", "!=", "<", "<=", ">", ">=", "is null", "is not null"], BeforeValidator(_sign)]


class Parameter(Model):
    """The value that `:name` has when nobody is there to give one. A bare value stands for one of its own type."""

    value: Annotated[str, Field(max_length=10_000)] | None = None
    type: Label | None = None  # a Spark type; without one, STRING

    @model_validator(mode="before")
    @classmethod
    def _from_value(cls, given: Any) -> Any:
        values = given if isinstance(given, dict) else {"value": given}
        names = {bool: "BOOLEAN", int: "BIGINT", float: "DOUBLE", date: "DATE"}
        if isinstance(value := values.get("value"), int | float | date):
            return {"type": names.get(type(value), "TIMESTAMP")} | values | {"value": str(value)}
        return values


class _Settings(Model):
    parameters: dict[str, Parameter] = Field(default_factory=dict, max_length=256)
    # Kept only so that Databricks clients read back what they wrote.
    databricks: dict[str, Any] = Field(default_factory=dict)

    def changed(self, changes: dict[str, Any]) -> Self:
        """Return these settings with some changed. None restores a default."""
        return self.given(self.model_dump() | changes)

    @classmethod
    def given(cls, values: dict[str, Any]) -> Self:
        known = cls.model_fields
        return cls.parse({name: value for name, value in values.items() if value is not None or name not in known})


class QuerySpec(_Settings):
    query: str
    description: Template | None = None
    # Where short table names are looked up.
    default_catalog: Label = "main"
    default_schema: Label = "default"
    tags: Names = ()


class AlertSpec(_Settings):
    query: str | None = None
    saved_query: str | None = None  # by name or id; the alert's parameters override its own
    column: Label  # `a.b` reaches into a struct
    aggregation: Aggregation | None = None  # without one, the first row decides
    operator: Operator
    threshold: StrictBool | StrictInt | Annotated[FiniteFloat, Field(strict=True)] | Label | None = None
    threshold_column: Label | None = None
    threshold_aggregation: Aggregation | None = None
    empty_result: AlertState | None = None  # the state when no row comes; by default ERROR, but a count is just 0
    schedule: Schedule = Field(default_factory=lambda: Schedule(cron=HOURLY))
    notify: Names = ()  # destinations, users and email addresses
    notify_on_ok: bool = True
    retrigger: int = Field(0, ge=0, lt=2**31)  # seconds between messages while triggered; 0: only the first
    severity: Severity = "high"
    subject: Template | None = None
    body: Template | None = None
    template_format: Annotated[Literal["HTML", "MARKDOWN"], BeforeValidator(_upper)] | None = None

    @field_validator("retrigger", mode="before")
    @classmethod
    def _from_duration(cls, given: Any) -> Any:
        is_duration = isinstance(given, str) and not given.isdecimal()
        return int(parse_duration(given, "retrigger").total_seconds()) if is_duration else given

    @field_validator("threshold", mode="before")
    @classmethod
    def _from_time(cls, given: Any) -> Any:
        return given.isoformat() if isinstance(given, date) else given

    @model_validator(mode="after")
    def _check(self) -> Self:
        if bool(self.query) == bool(self.saved_query):
            raise InvalidInput("An alert needs either a query or a saved_query.", "query")
        thresholds = (self.threshold is not None) + (self.threshold_column is not None)
        if self.compares and thresholds != 1:
            raise InvalidInput(f"{self.operator} needs either a threshold or a threshold_column.", "threshold")
        return self

    @property
    def compares(self) -> bool:
        return "null" not in self.operator

    @property
    def judged(self) -> str:
        return _operand(self.column, self.aggregation)

    @property
    def condition(self) -> str:
        bound = _operand(self.threshold_column, self.threshold_aggregation) if self.threshold_column else self.threshold
        return f"{self.judged} {self.operator} {bound}" if self.compares else f"{self.judged} {self.operator}"

    def changed(self, changes: dict[str, Any]) -> Self:
        """Giving one of two alternatives also drops the other."""
        pairs = {"query": "saved_query", "threshold": "threshold_column"}
        pairs |= {second: first for first, second in pairs.items()}
        return super().changed({pairs[name]: None for name in pairs if changes.get(name) is not None} | changes)


def typed_threshold(threshold: str | None) -> Any:
    """Only what a number would spell the same way becomes one: 007 stays text, and still compares with numbers."""
    for kind in (int, float):
        with suppress(ValueError):
            if threshold and threshold[-1].isdigit() and str(number := kind(threshold)) == threshold:
                return number
    return threshold


def _operand(column: str, aggregation: str | None) -> str:
    return f"{aggregation.lower()}({column})" if aggregation else column
