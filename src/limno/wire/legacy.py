"""Monitors in the format of Databricks' `quality_monitors`, which its bundles and the `lm` client also use."""

import re
from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import AfterValidator, ConfigDict

from limno.errors import InvalidInput
from limno.spec.fields import Names
from limno.spec.model import Model
from limno.wire.fields import milliseconds, present
from limno.workspace.monitor_rows import Monitor
from limno.workspace.queue import Trigger
from limno.workspace.refreshes import Refresh

_PREFIX = re.compile(r"^(.*(PROBLEM_TYPE|METRIC_TYPE|PAUSE_STATUS)|AGGREGATION_GRANULARITY)_")
_OUTPUTS = {
    "table_name", "status", "monitor_version", "profile_metrics_table_name", "drift_metrics_table_name",
    "latest_monitor_failure_msg",
}  # fmt: skip
# An update leaves these out, which does not clear them.
_KEPT = ("assets_dir", "skip_builtin_dashboard", "warehouse_id", "dashboard_id")


def enum_word(spelling: str) -> str:
    """Return our word for an enum value of any API generation: `AGGREGATION_GRANULARITY_1_DAY` gives `1 day`."""
    return _PREFIX.sub("", spelling).replace("_", " ").lower()


Word = Annotated[str, AfterValidator(enum_word)]


class MonitorTimeSeries(Model):
    timestamp_col: str
    granularities: Names


class MonitorInferenceLog(MonitorTimeSeries):
    problem_type: Word
    prediction_col: str
    model_id_col: str | None = None
    label_col: str | None = None
    prediction_proba_col: str | None = None


class MonitorMetric(Model):
    name: str
    type: Word
    definition: str
    input_columns: Names
    output_data_type: str


class CronSchedule(Model):
    quartz_cron_expression: str
    timezone_id: str
    pause_status: Word | None = None


class MonitorDestination(Model):
    email_addresses: Names = ()


class MonitorNotifications(Model):
    on_failure: MonitorDestination | None = None
    on_new_classification_tag_detected: MonitorDestination | None = None


class DataClassification(Model):
    enabled: bool | None = None


class LegacyMonitor(Model):
    model_config = ConfigDict(coerce_numbers_to_str=True)  # YAML reads an id of digits as a number

    output_schema_name: str | None = None
    snapshot: dict[str, Any] | None = None
    time_series: MonitorTimeSeries | None = None
    inference_log: MonitorInferenceLog | None = None
    baseline_table_name: str | None = None
    slicing_exprs: Names = ()
    custom_metrics: tuple[MonitorMetric, ...] | None = None
    schedule: CronSchedule | None = None
    notifications: MonitorNotifications | None = None
    data_classification_config: DataClassification | None = None
    assets_dir: str | None = None
    skip_builtin_dashboard: bool | None = None
    warehouse_id: str | None = None
    dashboard_id: str | None = None


def settings_from(document: Mapping[str, Any]) -> dict[str, Any]:
    """Return every setting that this format decides, with None for those that the document leaves out."""
    body = LegacyMonitor.parse({key: value for key, value in document.items() if key not in _OUTPUTS})
    if [body.snapshot, body.time_series, body.inference_log].count(None) != 2:
        raise InvalidInput("Give exactly one of snapshot, time_series and inference_log.", "snapshot")
    series, log, schedule = body.time_series or body.inference_log, body.inference_log, body.schedule
    if schedule and schedule.pause_status not in (None, "paused", "unpaused", "unspecified"):
        raise InvalidInput("schedule.pause_status is PAUSED or UNPAUSED.", "schedule.pause_status")
    events = body.notifications or MonitorNotifications()
    return {
        "time": series and series.timestamp_col,
        "granularities": series and tuple(map(enum_word, series.granularities)),
        "problem": log and log.problem_type,
        "prediction": log and log.prediction_col,
        "label": log and log.label_col,
        "model_id": log and log.model_id_col,
        "proba": log and log.prediction_proba_col,
        "slices": body.slicing_exprs,
        "metrics": [metric.model_dump() for metric in body.custom_metrics or ()],
        "baseline": body.baseline_table_name,
        "output_schema": body.output_schema_name,
        "schedule": schedule
        and {
            "cron": schedule.quartz_cron_expression,
            "timezone": schedule.timezone_id,
            "paused": schedule.pause_status == "paused",
        },
        "notify": (events.on_failure or MonitorDestination()).email_addresses,
        "notify_on_new_tag": (events.on_new_classification_tag_detected or MonitorDestination()).email_addresses,
        "data_classification": body.data_classification_config and body.data_classification_config.enabled,
    } | body.model_dump(include=set(_KEPT), exclude_none=True)


def changes_from(document: Mapping[str, Any], monitor: Monitor) -> dict[str, Any]:
    """Return what a replacing update changes. Settings that this format cannot show come through it untouched."""
    shown = settings_from(monitor_info(monitor))
    return {name: value for name, value in settings_from(document).items() if value != shown.get(name)}


def monitor_info(monitor: Monitor) -> dict[str, Any]:
    settings, schedule = monitor.settings, monitor.settings.schedule
    series = {"timestamp_col": settings.time, "granularities": list(settings.granularities)}
    model = {
        "problem_type": f"PROBLEM_TYPE_{settings.problem}".upper(),
        "prediction_col": settings.prediction,
        "model_id_col": settings.model_id,
        "label_col": settings.label,
        "prediction_proba_col": settings.proba[0] if len(settings.proba) == 1 else None,
    }
    metrics = [metric.model_dump(mode="json") for metric in settings.metrics]
    addresses = {"on_failure": settings.notify, "on_new_classification_tag_detected": settings.notify_on_new_tag}
    info = {
        "table_name": monitor.table,
        "status": "MONITOR_STATUS_ACTIVE",  # its tables exist from the start
        "monitor_version": monitor.version,
        "profile_metrics_table_name": monitor.profile_table,
        "drift_metrics_table_name": monitor.drift_table,
        "latest_monitor_failure_msg": monitor.failure,
        "output_schema_name": monitor.output_schema,
        "snapshot": None if settings.time else {},
        "time_series": series if settings.time and not settings.problem else None,
        "inference_log": present(series | model) if settings.time and settings.problem else None,
        "baseline_table_name": settings.baseline,
        "slicing_exprs": list(settings.slices) or None,
        "custom_metrics": [m | {"type": f"CUSTOM_METRIC_TYPE_{m['type'].upper()}"} for m in metrics] or None,
        "schedule": schedule
        and {
            "quartz_cron_expression": schedule.cron,
            "timezone_id": schedule.timezone,
            "pause_status": "PAUSED" if schedule.paused else "UNPAUSED",
        },
        "notifications": {event: {"email_addresses": list(to)} for event, to in addresses.items() if to} or None,
        "data_classification_config": present({"enabled": settings.data_classification}) or None,
        "assets_dir": monitor.assets_dir,
        "skip_builtin_dashboard": settings.skip_builtin_dashboard,
        "warehouse_id": settings.warehouse_id,
        "dashboard_id": monitor.dashboard_id,
    }
    return present(info)


def refresh_info(refresh: Refresh) -> dict[str, Any]:
    info = {
        "refresh_id": refresh.id,
        "state": refresh.state.value,
        "trigger": "UNKNOWN_TRIGGER" if refresh.trigger is Trigger.DATA_CHANGE else refresh.trigger.value,
        "start_time_ms": milliseconds(refresh.queued_at),  # scripts expect it while the refresh still waits
        "end_time_ms": refresh.ended_at and milliseconds(refresh.ended_at),
        "message": refresh.message,
    }
    return present(info)
