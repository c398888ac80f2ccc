"""`w.data_quality`: the monitors of tables and of schemas, and their refreshes."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter

from limno.api.paging import Page, wrong_token
from limno.api.parameters import Caller, Json, Number, PageSize, shaped_like
from limno.errors import InvalidInput, NotFound, PermissionDenied
from limno.spec.names import parent_of
from limno.wire import anomaly_detection, data_quality
from limno.wire.anomaly_detection import watch_of
from limno.wire.data_quality import AnomalyDetectionConfig, DataQualityMonitor, ObjectType, RefreshOptions, refresh_info
from limno.workspace.health import Watch
from limno.workspace.monitor_rows import Monitor
from limno.workspace.session import Session

router = APIRouter(prefix="/api/data-quality/v1/monitors", tags=["Monitors"])

_OBJECT = "/{object_type}/{object_id}"
_MONITORS_A_PAGE = 25  # unless the caller asks for more, up to 100: each carries all its settings


@router.post("")
def create_monitor(body: DataQualityMonitor, lake: Caller) -> Json:
    """On a table this also queues the first refresh. On a schema it switches health on."""
    if body.object_type == "schema":
        return _shown(lake, anomaly_detection.create(lake, body.object_id, _schema_config(body)))
    return _shown(lake, lake.monitors.create(body.object_id, **_with_names(lake, data_quality.settings_from(body))))


@router.get("")
def list_monitors(lake: Caller, page_size: PageSize = 0, page_token: str = "") -> Json:
    """The monitors that the caller may read, of schemas and of tables, by name."""
    page = Page(page_size or _MONITORS_A_PAGE, page_token)
    watches = {watch.name: watch for watch in lake.health.list()}
    parents = {name: anomaly_detection.monitor_info(lake, watch) for name, watch in watches.items()}
    found: Sequence[Monitor | Watch] = [*lake.monitors.list(after=page.after, limit=page.size + 1), *watches.values()]

    def show(each: Monitor | Watch) -> Json:
        return parents[each.name] if isinstance(each, Watch) else _of_table(each, parents.get(parent_of(each.table)))

    return page.of("monitors", found, lambda each: each.name if isinstance(each, Watch) else each.table, show)


@router.get(_OBJECT)
def get_monitor(object_type: ObjectType, object_id: str, lake: Caller) -> Json:
    return _shown(lake, watch_of(lake, object_id) if object_type == "schema" else lake.monitors.get(object_id))


@router.patch(_OBJECT)
def update_monitor(
    object_type: ObjectType,
    object_id: str,
    update_mask: str,
    body: Annotated[Json, shaped_like(DataQualityMonitor)],
    lake: Caller,
) -> Json:
    """Change the masked fields, clearing those that the body lacks. This does not refresh."""
    if object_type == "schema":
        watch = watch_of(lake, object_id)
        new = data_quality.updated(_shown(lake, watch), body, update_mask)
        return _shown(lake, anomaly_detection.update(lake, watch, _schema_config(new)))
    changes = data_quality.changes_from(body, update_mask, lake.monitors.get(object_id))
    return _shown(lake, lake.monitors.update(object_id, **_with_names(lake, changes)))


@router.delete(_OBJECT)
def delete_monitor(object_type: ObjectType, object_id: str, lake: Caller) -> Json:
    """The metric tables, the dashboard and past results stay."""
    if object_type == "schema":
        anomaly_detection.delete(lake, watch_of(lake, object_id))
    else:
        lake.monitors.delete(object_id)
    return {}


@router.post(_OBJECT + "/refreshes")
def create_refresh(object_type: ObjectType, object_id: str, body: RefreshOptions, lake: Caller) -> Json:
    return refresh_info(lake.refreshes.start(_table(object_type, object_id), full=body.full, purge=body.purge))


@router.get(_OBJECT + "/refreshes")
def list_refreshes(
    object_type: ObjectType, object_id: str, lake: Caller, page_size: PageSize = 0, page_token: str = ""
) -> Json:
    """Newest first. A schema has none: its scans are rows of `table_results`."""
    if object_type == "schema":
        watch_of(lake, object_id)
        return {"refreshes": []}
    page = Page(page_size, page_token)
    if page.after and not (page.after.isdecimal() and len(page.after) < 19):
        raise wrong_token()
    found = lake.refreshes.list(object_id, limit=page.size + 1, before=int(page.after) if page.after else None)
    return page.starting("refreshes", found, lambda refresh: str(refresh.id), refresh_info)


@router.get(_OBJECT + "/refreshes/{refresh_id}")
def get_refresh(object_type: ObjectType, object_id: str, refresh_id: Number, lake: Caller) -> Json:
    return refresh_info(lake.refreshes.get(_table(object_type, object_id), refresh_id))


@router.post(_OBJECT + "/refreshes/{refresh_id}/cancel")
def cancel_refresh(object_type: ObjectType, object_id: str, refresh_id: Number, lake: Caller) -> Json:
    return {"refresh": refresh_info(lake.refreshes.cancel(_table(object_type, object_id), refresh_id))}


def _table(object_type: str, object_id: str) -> str:
    if object_type != "table":
        raise InvalidInput("Only a table's monitor has refreshes. A schema's tables are scanned by themselves.")
    return object_id


def _schema_config(monitor: DataQualityMonitor) -> AnomalyDetectionConfig:
    if monitor.data_profiling_config or monitor.limno:
        raise InvalidInput("A schema's monitor takes an anomaly_detection_config alone.", "data_profiling_config")
    return monitor.anomaly_detection_config or AnomalyDetectionConfig()


def _with_names(lake: Session, settings: Json) -> Json:
    if schema_id := settings.get("output_schema"):
        return settings | {"output_schema": lake.schemas.get(schema_id).full_name}
    return settings


def _shown(lake: Session, monitor: Monitor | Watch) -> Json:
    if isinstance(monitor, Watch):
        return anomaly_detection.monitor_info(lake, monitor)
    with suppress(NotFound, PermissionDenied):
        return _of_table(monitor, _shown(lake, lake.health.get(parent_of(monitor.table))))
    return _of_table(monitor, None)


def _of_table(monitor: Monitor, parent: Json | None) -> Json:
    inherited = {"anomaly_detection_config": parent["anomaly_detection_config"]} if parent else {}
    return data_quality.monitor_info(monitor) | inherited
