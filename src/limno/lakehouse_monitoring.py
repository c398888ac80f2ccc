"""Databricks' `lm` client, on a Limno workspace: `from limno import lakehouse_monitoring as lm`."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, is_dataclass, replace
from enum import StrEnum
from typing import Any

from limno.errors import InvalidInput, InvalidState, LimnoError
from limno.spec.monitor import MonitorSpec
from limno.wire import legacy
from limno.wire.connect import connect
from limno.workspace.monitor_rows import Monitor
from limno.workspace.queue import State
from limno.workspace.refreshes import Refresh
from limno.workspace.scheduler import NONE_RUNNING
from limno.workspace.session import Lake

RefreshState = State


class MonitorStatus(StrEnum):
    PENDING = "MONITOR_STATUS_PENDING"
    ACTIVE = "MONITOR_STATUS_ACTIVE"
    FAILED = "MONITOR_STATUS_FAILED"
    ERROR = "MONITOR_STATUS_ERROR"
    DELETE_PENDING = "MONITOR_STATUS_DELETE_PENDING"


@dataclass
class Snapshot:
    pass


@dataclass
class TimeSeries:
    timestamp_col: str
    granularities: Sequence[str]


@dataclass(kw_only=True)
class InferenceLog:
    problem_type: str
    timestamp_col: str
    granularities: Sequence[str]
    prediction_col: str
    model_id_col: str | None = None
    label_col: str | None = None
    prediction_proba_col: str | None = None


@dataclass
class Metric:
    type: str
    name: str
    input_columns: Sequence[str]
    definition: str
    output_data_type: Any  # a PySpark type, or its name or JSON


@dataclass
class MonitorCronSchedule:
    quartz_cron_expression: str
    timezone_id: str = "UTC"
    pause_status: str | None = None


@dataclass
class Destination:
    email_addresses: Sequence[str] = ()


@dataclass
class Notifications:
    on_failure: Destination | None = None
    on_new_classification_tag_detected: Destination | None = None


ProfileType = Snapshot | TimeSeries | InferenceLog
_PROFILE_TYPES: dict[str, type] = {"snapshot": Snapshot, "time_series": TimeSeries, "inference_log": InferenceLog}


@dataclass(kw_only=True)
class MonitorInfo:
    table_name: str
    status: MonitorStatus
    monitor_version: int
    profile_type: ProfileType
    output_schema_name: str
    profile_metrics_table_name: str
    drift_metrics_table_name: str
    assets_dir: str
    skip_builtin_dashboard: bool
    custom_metrics: Sequence[Metric]
    slicing_exprs: Sequence[str] = ()
    baseline_table_name: str | None = None
    schedule: MonitorCronSchedule | None = None
    notifications: Notifications | None = None
    data_classification_config: Mapping[str, bool] | None = None
    warehouse_id: str | None = None
    dashboard_id: str | None = None
    latest_monitor_failure_msg: str | None = None


@dataclass
class RefreshInfo:
    refresh_id: int
    state: State
    trigger: str
    start_time_ms: int
    end_time_ms: int | None = None
    message: str | None = None


def create_monitor(
    table_name: str, profile_type: ProfileType, output_schema_name: str | None = None, **params: Any
) -> MonitorInfo:
    """Create a monitor and start its first refresh.

    `params` are baseline_table_name, slicing_exprs, custom_metrics, schedule, notifications, assets_dir,
    skip_builtin_dashboard and warehouse_id, and any of Limno's own settings, such as `backfill="all"`.
    """
    with _lake() as lake:
        document, own = _split(params | {"profile_type": profile_type, "output_schema_name": output_schema_name})
        return _saved(lake, lake.monitors.create(table_name, **legacy.settings_from(document) | own))


def get_monitor(table_name: str) -> MonitorInfo:
    with _lake() as lake:
        return _info(lake.monitors.get(table_name))


def update_monitor(table_name: str, updated_params: Mapping[str, Any]) -> MonitorInfo:
    """Change only the given keywords of `create_monitor`."""
    with _lake() as lake:
        monitor, (document, own) = lake.monitors.get(table_name), _split(updated_params)
        changes = legacy.changes_from(legacy.monitor_info(monitor) | document, monitor)
        return _saved(lake, lake.monitors.update(table_name, **changes | own))


def delete_monitor(table_name: str) -> None:
    with _lake() as lake:
        lake.monitors.delete(table_name)


def run_refresh(table_name: str) -> RefreshInfo:
    """Queue a refresh and return at once. It goes on after this program ends."""
    with _lake() as lake:
        return _refresh_info(lake.refreshes.start(table_name))


def list_refreshes(table_name: str) -> list[RefreshInfo]:
    with _lake() as lake:
        return [_refresh_info(refresh) for refresh in lake.refreshes.list(table_name)]


def get_refresh(table_name: str, refresh_id: int) -> RefreshInfo:
    with _lake() as lake:
        return _refresh_info(lake.refreshes.get(table_name, refresh_id))


def cancel_refresh(table_name: str, refresh_id: int) -> None:
    with _lake() as lake, suppress(InvalidState):  # a small refresh can end before the next line of a script runs
        lake.refreshes.cancel(table_name, refresh_id)


@contextmanager
def _lake() -> Iterator[Lake]:
    try:
        yield connect()
    except LimnoError as error:
        error.args = (f"{error.code}: {error}",)  # scripts look for the code in the text
        raise


def _split(params: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the keywords that Databricks has, in its legacy format, and those that are Limno's own."""
    own = {name: params[name] for name in params if name in MonitorSpec.model_fields and name != "schedule"}
    document = {name: _plain(value) for name, value in params.items() if name not in own}
    if "profile_type" in params:
        if not isinstance(params["profile_type"], ProfileType):
            raise InvalidInput("profile_type is lm.Snapshot(), lm.TimeSeries(...) or lm.InferenceLog(...).")
        fields = document.pop("profile_type")
        document |= {
            key: fields if type(params["profile_type"]) is kind else None for key, kind in _PROFILE_TYPES.items()
        }
    return document, own


def _plain(value: Any) -> Any:
    if isinstance(value, Metric) and hasattr(value.output_data_type, "json"):
        value = replace(value, output_data_type=value.output_data_type.json())
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return asdict(value) if is_dataclass(value) and not isinstance(value, type) else value


def _saved(lake: Lake, monitor: Monitor) -> MonitorInfo:
    schedule = monitor.settings.schedule
    if (monitor.settings.refresh_on_commit or (schedule and not schedule.paused)) and not lake.scheduler.is_running():
        logging.getLogger(__name__).warning(NONE_RUNNING)
    return _info(monitor)


def _info(monitor: Monitor) -> MonitorInfo:
    info = legacy.monitor_info(monitor)
    key = next(key for key in _PROFILE_TYPES if key in info)
    fields = info.pop(key) | ({"problem_type": monitor.settings.problem} if key == "inference_log" else {})
    events = {event: Destination(**to) for event, to in info.get("notifications", {}).items()}
    objects = {
        "status": MonitorStatus(info["status"]),
        "profile_type": _PROFILE_TYPES[key](**fields),
        "custom_metrics": [Metric(**metric.model_dump(mode="json")) for metric in monitor.settings.metrics],
        "schedule": MonitorCronSchedule(**info["schedule"]) if "schedule" in info else None,
        "notifications": Notifications(**events) if events else None,
    }
    return MonitorInfo(**info | objects)


def _refresh_info(refresh: Refresh) -> RefreshInfo:
    return replace(RefreshInfo(**legacy.refresh_info(refresh)), state=refresh.state)
