"""Saved queries in the format of Databricks' `queries`."""

import warnings
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, Literal

from pydantic import FiniteFloat

from limno.errors import InvalidInput
from limno.spec.alerts import Parameter
from limno.spec.fields import Label
from limno.spec.model import Model
from limno.wire.fields import present, shelf_info
from limno.workspace.queries import SavedQuery

_OUTPUTS = {"id", "create_time", "update_time", "lifecycle_state", "last_modifier_user_name"}
_KEPT = ("warehouse_id", "parent_path", "run_as_mode", "apply_auto_limit")


class _Text(Model):
    value: str | None = None


class _Number(Model):
    value: FiniteFloat | None = None


class _Choice(Model):
    values: tuple[str, ...] = ()
    enum_options: str | None = None
    query_id: str | None = None
    multi_values_options: dict[str, str] | None = None


class _Date(Model):
    date_value: str | None = None
    dynamic_date_value: Literal["NOW", "YESTERDAY"] | None = None
    precision: Literal["DAY_PRECISION", "MINUTE_PRECISION", "SECOND_PRECISION"] | None = None


class _Parameter(Model):
    name: str
    title: Label | None = None
    text_value: _Text | None = None
    numeric_value: _Number | None = None
    enum_value: _Choice | None = None
    query_backed_value: _Choice | None = None
    date_value: _Date | None = None
    date_range_value: dict[str, Any] | None = None

    @property
    def default(self) -> Parameter:
        choice = self.enum_value or self.query_backed_value
        if self.date_range_value is not None or (choice and len(choice.values) > 1):
            raise InvalidInput(f"The parameter {self.name} must have one value. Split it into several.", "parameters")
        if self.numeric_value and (number := self.numeric_value.value) is not None:
            return Parameter.parse(int(number) if number.is_integer() and abs(number) < 2**53 else number)
        if date := self.date_value:
            kind = "DATE" if date.precision in (None, "DAY_PRECISION") else "TIMESTAMP"
            return Parameter.parse({"value": date.dynamic_date_value or date.date_value, "type": kind})
        return Parameter.parse(next(iter(choice.values), None) if choice else self.text_value and self.text_value.value)


with warnings.catch_warnings(action="ignore"):  # `schema` is also an old method of pydantic's

    class Body(Model):
        display_name: str = "New Query"
        query_text: str
        description: str | None = None
        catalog: str | None = None
        schema: str | None = None  # type: ignore[assignment]
        tags: tuple[str, ...] = ()
        parameters: tuple[_Parameter, ...] = ()
        warehouse_id: Label | None = None
        parent_path: Label | None = None
        run_as_mode: Literal["OWNER", "VIEWER"] | None = None
        apply_auto_limit: bool | None = None
        owner_user_name: str | None = None


class Request(Model):
    query: dict[str, Any]
    auto_resolve_display_name: bool = True
    update_mask: str = ""


def arguments_from(given: Mapping[str, Any]) -> dict[str, Any]:
    body = Body.parse(present(given, but=_OUTPUTS))
    widgets = [each.model_dump(mode="json", exclude_defaults=True) for each in body.parameters]
    return {
        "name": body.display_name,
        "owner": body.owner_user_name,
        "query": body.query_text,
        "description": body.description,
        "default_catalog": body.catalog,
        "default_schema": body.schema,
        "tags": body.tags,
        "parameters": {each.name: each.default.model_dump() for each in body.parameters},
        "databricks": present({name: getattr(body, name) for name in _KEPT} | {"parameters": widgets or None}),
    }


def query_info(saved: SavedQuery) -> dict[str, Any]:
    spec = saved.settings
    info = {
        "query_text": spec.query,
        "description": spec.description,
        "catalog": spec.default_catalog,
        "schema": spec.default_schema,
        "tags": list(spec.tags),
        "parameters": [_widget(name, each, spec.databricks) for name, each in spec.parameters.items()],
    }
    return present(info | {name: spec.databricks.get(name) for name in _KEPT}) | shelf_info(saved)


def _widget(name: str, parameter: Parameter, kept: Mapping[str, Any]) -> dict[str, Any]:
    """Return a parameter as the client wrote it, unless it has since been set in another way."""
    kind = (parameter.type or "string").lower()
    with suppress(InvalidInput, TypeError, ValueError):
        for widget in map(_Parameter.parse, kept.get("parameters", ())):
            if (widget.name, widget.default) == (name, parameter):
                return widget.model_dump(mode="json", exclude_defaults=True)
        if kind in ("int", "bigint", "double") and parameter.value:
            return {"name": name, "numeric_value": dict(_Number.parse({"value": parameter.value}))}
    if kind in ("date", "timestamp"):
        precision = "DAY_PRECISION" if kind == "date" else "SECOND_PRECISION"
        return {"name": name, "date_value": {"date_value": parameter.value, "precision": precision}}
    return {"name": name, "text_value": {"value": parameter.value}}
