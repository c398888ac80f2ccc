"""`w.quality_monitors`, the earlier API for the monitors of tables."""

from typing import Annotated

from fastapi import APIRouter

from limno.api.parameters import Caller, Json, Number, shaped_like
from limno.wire import legacy

router = APIRouter(prefix="/api/2.1", tags=["Monitors, legacy"])

_MONITOR = "/unity-catalog/tables/{table_name}/monitor"
_LATEST_REFRESHES = 25

Body = Annotated[Json, shaped_like(legacy.LegacyMonitor)]


@router.post(_MONITOR)
def create_legacy_monitor(table_name: str, body: Body, lake: Caller) -> Json:
    """This also queues the first refresh."""
    return legacy.monitor_info(lake.monitors.create(table_name, **legacy.settings_from(body)))


@router.get(_MONITOR)
def get_legacy_monitor(table_name: str, lake: Caller) -> Json:
    return legacy.monitor_info(lake.monitors.get(table_name))


@router.put(_MONITOR)
def update_legacy_monitor(table_name: str, body: Body, lake: Caller) -> Json:
    """Replace every setting that this format has. Limno's own stay as they are."""
    changes = legacy.changes_from(body, lake.monitors.get(table_name))
    return legacy.monitor_info(lake.monitors.update(table_name, **changes))


@router.delete(_MONITOR)
def delete_legacy_monitor(table_name: str, lake: Caller) -> Json:
    """The metric tables and the dashboard stay."""
    lake.monitors.delete(table_name)
    return {}


@router.post(_MONITOR + "/refreshes")
def run_legacy_refresh(table_name: str, lake: Caller) -> Json:
    return legacy.refresh_info(lake.refreshes.start(table_name))


@router.get(_MONITOR + "/refreshes")
def list_legacy_refreshes(table_name: str, lake: Caller) -> Json:
    """The latest 25, newest first."""
    return {"refreshes": [*map(legacy.refresh_info, lake.refreshes.list(table_name, limit=_LATEST_REFRESHES))]}


@router.get(_MONITOR + "/refreshes/{refresh_id}")
def get_legacy_refresh(table_name: str, refresh_id: Number, lake: Caller) -> Json:
    return legacy.refresh_info(lake.refreshes.get(table_name, refresh_id))


@router.post(_MONITOR + "/refreshes/{refresh_id}/cancel")
def cancel_legacy_refresh(table_name: str, refresh_id: Number, lake: Caller) -> Json:
    lake.refreshes.cancel(table_name, refresh_id)
    return {}


@router.post("/quality-monitoring/tables/{table_name}/monitor/dashboard")
def regenerate_dashboard(table_name: str, lake: Caller) -> Json:
    """A dashboard is drawn from the metric tables at each visit, so this only brings back one that was skipped."""
    monitor = lake.monitors.update(table_name, skip_builtin_dashboard=False)
    return {"dashboard_id": monitor.dashboard_id, "parent_folder": monitor.assets_dir}
