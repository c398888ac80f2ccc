"""Monitors in the format of Databricks' `data_quality`: the legacy format under other names, and `limno` beside it."""

import re
from collections.abc import Mapping
from itertools import filterfalse
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, Field

from limno.errors import InvalidInput, suggest
from limno.spec.model import Model
from limno.spec.monitor import MonitorSpec
from limno.wire import legacy
from limno.wire.fields import present
from limno.wire.masks import masked
from limno.workspace.monitor_rows import Monitor
from limno.workspace.refreshes import Refresh

WAREHOUSE_ID = "limno"

_LEGACY_NAMES = {
    "output_schema_id": "output_schema_name",
    "notification_settings": "notifications",
    "monitored_table_name": "table_name",
    "latest_monitor_failure_message": "latest_monitor_failure_msg",
    "timestamp_column": "timestamp_col",
    "prediction_column": "prediction_col",
    "model_id_column": "model_id_col",
    "label_column": "label_col",
}
_NAMES = {old: new for new, old in _LEGACY_NAMES.items()}
_PROFILES = ("snapshot", "time_series", "inference_log")
_IS_BEYOND_THE_ENUM = re.compile(r"([5-9]|\d\d+) weeks").fullmatch
_CLEARABLE = ("assets_dir", "skip_builtin_dashboard", "warehouse_id")
_LEGACY_ONLY = {"proba", "dashboard_id", "data_classification", "notify_on_new_tag"}
_SHOWN = {*legacy.settings_from({"snapshot": {}}), *_CLEARABLE} - _LEGACY_ONLY
OWN_SETTINGS = [name for name in MonitorSpec.model_fields if name not in _SHOWN]

ObjectType = Annotated[Literal["table", "schema"], BeforeValidator(lambda text: str(text).lower())]


class TimeSeriesConfig(Model):
    timestamp_column: str
    granularities: list[str] = Field(default_factory=list)


class InferenceLogConfig(TimeSeriesConfig):
    problem_type: str
    prediction_column: str
    model_id_column: str | None = None
    label_column: str | None = None


class NotificationDestination(Model):
    email_addresses: list[str] = Field(default_factory=list)
    destination_ids: list[str] = Field(default_factory=list, max_length=25)
    destination_user_ids: list[int] = Field(default_factory=list, max_length=25)


class NotificationSettings(Model):
    on_failure: NotificationDestination = NotificationDestination()
    on_unhealthy_table: NotificationDestination = NotificationDestination()


class DataProfilingConfig(Model):
    output_schema_id: str | None = None
    snapshot: dict[str, Any] | None = None
    time_series: TimeSeriesConfig | None = None
    inference_log: InferenceLogConfig | None = None
    baseline_table_name: str | None = None
    slicing_exprs: list[str] | None = None
    custom_metrics: list[legacy.MonitorMetric] | None = None
    schedule: legacy.CronSchedule | None = None
    notification_settings: NotificationSettings | None = None
    assets_dir: str | None = None
    skip_builtin_dashboard: bool | None = None
    warehouse_id: str | None = None
    # Clients send these back, and they are ignored.
    status: str | None = None
    monitor_version: int | None = None
    monitored_table_name: str | None = None
    profile_metrics_table_name: str | None = None
    drift_metrics_table_name: str | None = None
    dashboard_id: str | None = None
    effective_warehouse_id: str | None = None
    latest_monitor_failure_message: str | None = None


class AnomalyDetectionConfig(Model):
    excluded_table_full_names: list[str] = Field(default_factory=list, max_length=10_000)
    notification_settings: NotificationSettings = NotificationSettings()


class DataQualityMonitor(Model):
    object_type: ObjectType
    object_id: str
    data_profiling_config: DataProfilingConfig | None = None
    anomaly_detection_config: AnomalyDetectionConfig | None = None
    limno: dict[str, Any] = Field(
        default_factory=dict,
        description="A table monitor's settings that Databricks lacks. Only those named change, and null resets one.",
    )


class RefreshOptions(BaseModel):
    """Databricks' clients send a whole Refresh, none of which is theirs to set."""

    full: bool = Field(False, description="Limno's own: recompute every window.")
    purge: bool = Field(False, description="Limno's own: also delete the metrics of expired windows.")


def settings_from(monitor: DataQualityMonitor) -> dict[str, Any]:
    """Return a table monitor's settings, with the output schema as its id."""
    if not (config := monitor.data_profiling_config):
        raise InvalidInput("A table's monitor needs a data_profiling_config.", "data_profiling_config")
    events = config.notification_settings or NotificationSettings()
    addresses = events.on_failure.email_addresses
    if events != NotificationSettings(on_failure=NotificationDestination(email_addresses=addresses)):
        raise InvalidInput("A table's monitor notifies on_failure.email_addresses alone.", "notification_settings")
    for name in monitor.limno:
        if name not in OWN_SETTINGS:
            raise InvalidInput(f"limno has no setting {name!r}. {suggest(name, OWN_SETTINGS, 'Settings')}", "limno")
    document = _renamed(config.model_dump(exclude={"notification_settings", "effective_warehouse_id"}), _LEGACY_NAMES)
    settings = (
        legacy.settings_from(document) | config.model_dump(include=set(_CLEARABLE)) | {"notify": tuple(addresses)}
    )
    return {name: settings[name] for name in _SHOWN} | monitor.limno


def updated(old: Mapping[str, Any], body: Mapping[str, Any], mask: str) -> DataQualityMonitor:
    """Return a monitor of either type after an update. It stays on the same object, whatever the body says."""
    new = masked(old, body, mask, DataQualityMonitor)
    config, sent = new.get("data_profiling_config"), body.get("data_profiling_config")
    if isinstance(config, dict) and isinstance(sent, dict):
        if any(sent.get(kind) is not None and config.get(kind) is not None for kind in _PROFILES):
            config = {name: value for name, value in config.items() if name not in _PROFILES or name in sent}
        new["data_profiling_config"] = config
    return DataQualityMonitor.parse(new | {name: old[name] for name in ("object_type", "object_id")})


def changes_from(body: Mapping[str, Any], mask: str, monitor: Monitor) -> dict[str, Any]:
    """Return what an update changes. Settings that the client cannot see come through it untouched."""
    old, shown = monitor.settings, monitor_info(monitor)
    before, new = settings_from(DataQualityMonitor.parse(shown)), updated(shown, body, mask)
    after = settings_from(new)
    schedule = new.data_profiling_config and new.data_profiling_config.schedule
    if schedule and old.schedule and not schedule.pause_status:
        after["schedule"]["paused"] = old.schedule.paused  # Databricks documents it as read-only, so few send it
    if after["time"] and after["granularities"] == tuple(filterfalse(_IS_BEYOND_THE_ENUM, old.granularities)):
        after["granularities"] = before["granularities"]  # the SDK drops the values that it does not know
    changes = {name: value for name, value in after.items() if value != before[name]}
    return {"proba": None} | changes if changes.get("problem") == "regression" else changes


def monitor_info(monitor: Monitor) -> dict[str, Any]:
    settings, config = monitor.settings, _renamed(legacy.monitor_info(monitor), _NAMES)
    config.pop("data_classification_config", None)
    for series in filter(None, map(config.get, _PROFILES)):
        series["granularities"] = [_enum("AGGREGATION_GRANULARITY", each) for each in settings.granularities]
    if log := config.get("inference_log"):
        log["problem_type"] = _enum("INFERENCE_PROBLEM_TYPE", log["problem_type"])
        log.pop("prediction_proba_col", None)
    for metric in config.get("custom_metrics", ()):
        metric["type"] = _enum("DATA_PROFILING_CUSTOM_METRIC_TYPE", metric["type"])
    if schedule := config.get("schedule"):
        schedule["pause_status"] = _enum("CRON_SCHEDULE_PAUSE_STATUS", schedule["pause_status"])
    config |= {
        "status": config["status"].replace("MONITOR", "DATA_PROFILING"),
        "output_schema_id": monitor.output_schema_id,
        "effective_warehouse_id": settings.warehouse_id or WAREHOUSE_ID,
        "notification_settings": {"on_failure": {"email_addresses": [*settings.notify]}} if settings.notify else None,
    }
    return {
        "object_type": "table",
        "object_id": monitor.table_id,
        "data_profiling_config": present(config),
        "limno": settings.model_dump(mode="json", include=set(OWN_SETTINGS)),
    }


def refresh_info(refresh: Refresh) -> dict[str, Any]:
    return legacy.refresh_info(refresh) | {
        "object_type": "table",
        "object_id": refresh.table_id,
        "state": f"MONITOR_REFRESH_STATE_{refresh.state}",
        "trigger": f"MONITOR_REFRESH_TRIGGER_{refresh.trigger}",
    }


def _enum(prefix: str, value: str) -> str:
    return f"{prefix}_{legacy.enum_word(value).upper().replace(' ', '_')}"


def _renamed(fields: Mapping[str, Any], names: Mapping[str, str]) -> dict[str, Any]:
    return {
        names.get(name, name): _renamed(value, names) if name in _PROFILES[1:] and value else value
        for name, value in fields.items()
    }
