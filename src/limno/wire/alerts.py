"""Alerts in the format of Databricks' `alerts_v2`, which its bundles also use."""

from collections.abc import Mapping
from typing import Any, Literal

from pydantic import FiniteFloat

from limno.errors import InvalidInput
from limno.spec.alerts import OPERATORS, AlertSpec
from limno.spec.fields import Label
from limno.spec.model import Model
from limno.wire.fields import present, shelf_info, stamp
from limno.workspace.alert_rows import Alert

_OUTPUTS = {"id", "create_time", "update_time", "owner_user_name", "effective_run_as", "lifecycle_state"}
OPERATOR_NAMES = {sign: name for name, sign in OPERATORS.items()}


class Value(Model):
    double_value: FiniteFloat | None = None
    string_value: str | None = None
    bool_value: bool | None = None

    @property
    def given(self) -> Any:
        return next((value for _, value in self if value is not None), None)


class _Column(Model):
    name: str
    display: Label | None = None
    aggregation: str | None = None


class _Threshold(Model):
    value: Value | None = None
    column: _Column | None = None


class _Subscription(Model):
    user_email: str | None = None
    destination_id: str | None = None


class _Notification(Model):
    subscriptions: tuple[_Subscription, ...] = ()
    notify_on_ok: bool = False
    retrigger_seconds: int = 0


class _Evaluation(Model):
    source: _Column
    comparison_operator: str
    threshold: _Threshold | None = None
    empty_result_state: str | None = None
    notification: _Notification | None = None
    state: str | None = None  # ignored, like the next
    last_evaluated_at: str | None = None


class _Schedule(Model):
    quartz_cron_schedule: str
    timezone_id: str
    pause_status: Literal["PAUSED", "UNPAUSED"] | None = None


class _Parameter(Model):
    name: str
    value: Any = None
    type: str | None = None


class _RunAs(Model):
    user_name: str | None = None
    service_principal_name: str | None = None


class Body(Model):
    display_name: str
    query_text: str
    warehouse_id: Label | None = None
    evaluation: _Evaluation
    schedule: _Schedule
    parameters: tuple[_Parameter, ...] = ()
    custom_summary: str | None = None
    custom_description: str | None = None
    custom_template_format: str | None = None
    parent_path: Label | None = None
    run_as: _RunAs | None = None
    run_as_user_name: str | None = None


def arguments_from(given: Mapping[str, Any]) -> dict[str, Any]:
    """Return `name`, `owner` and every setting that this format decides, for `create` or `update`."""
    body = Body.parse(present(given, but=_OUTPUTS))
    evaluation, schedule, run_as = body.evaluation, body.schedule, body.run_as or _RunAs()
    threshold, notification = evaluation.threshold or _Threshold(), evaluation.notification or _Notification()
    parameters = {each.name: {"value": each.value, "type": each.type} for each in body.parameters}
    if len(parameters) < len(body.parameters):
        raise InvalidInput("Two parameters have the same name. Keep one.", "parameters")
    kept = {"warehouse_id": body.warehouse_id, "parent_path": body.parent_path, "display": evaluation.source.display}
    return {
        "name": body.display_name,
        "owner": run_as.user_name or run_as.service_principal_name or body.run_as_user_name,
        "query": body.query_text,
        "parameters": {name: present(each) for name, each in parameters.items()},
        "column": evaluation.source.name,
        "aggregation": evaluation.source.aggregation,
        "operator": evaluation.comparison_operator,
        "threshold": threshold.value and threshold.value.given,
        "threshold_column": threshold.column and threshold.column.name,
        "threshold_aggregation": threshold.column and threshold.column.aggregation,
        "empty_result": evaluation.empty_result_state,
        "schedule": {
            "cron": schedule.quartz_cron_schedule,
            "timezone": schedule.timezone_id,
            "paused": schedule.pause_status == "PAUSED",
        },
        "notify": [each.destination_id or each.user_email or "" for each in notification.subscriptions],
        "notify_on_ok": notification.notify_on_ok,
        "retrigger": notification.retrigger_seconds,
        "subject": body.custom_summary,
        "body": body.custom_description,
        "template_format": body.custom_template_format,
        "databricks": present(kept),
    }


def alert_info(alert: Alert) -> dict[str, Any]:
    spec, kept = alert.settings, alert.settings.databricks
    subscriptions = [
        {"destination_id": each.id} if each.kind == "destination" else {"user_email": each.name}
        for each in alert.recipients
    ]
    column = spec.threshold_column and present(
        {"name": spec.threshold_column, "aggregation": spec.threshold_aggregation}
    )
    evaluation = {
        "source": present({"name": spec.column, "display": kept.get("display"), "aggregation": spec.aggregation}),
        "comparison_operator": OPERATOR_NAMES[spec.operator],
        "threshold": {"column": column} if column else threshold_info(spec),
        "empty_result_state": spec.empty_result,
        "notification": {
            "subscriptions": subscriptions,
            "notify_on_ok": spec.notify_on_ok,
            "retrigger_seconds": spec.retrigger,
        },
        "state": alert.state,
        "last_evaluated_at": stamp(alert.evaluated_at),
    }
    info = {
        "query_text": spec.query,
        "warehouse_id": kept.get("warehouse_id"),
        "evaluation": present(evaluation),
        "schedule": {
            "quartz_cron_schedule": spec.schedule.cron,
            "timezone_id": spec.schedule.timezone,
            "pause_status": "PAUSED" if spec.schedule.paused else "UNPAUSED",
        },
        "parameters": [present({"name": name, **dict(each)}) for name, each in spec.parameters.items()],
        "custom_summary": spec.subject,
        "custom_description": spec.body,
        "custom_template_format": spec.template_format,
        "effective_run_as": {"user_name": alert.owner},
    }
    return present(info) | shelf_info(alert, trashed="DELETED")


def threshold_info(spec: AlertSpec) -> dict[str, Any] | None:
    kind = {bool: "bool_value", str: "string_value"}.get(type(spec.threshold), "double_value")
    return None if spec.threshold is None else {"value": {kind: spec.threshold}}
