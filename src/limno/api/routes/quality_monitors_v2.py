"""`w.quality_monitor_v2`, the earlier API for the monitors of schemas."""

from typing import Literal

from fastapi import APIRouter
from pydantic import Field

from limno.api.paging import Page
from limno.api.parameters import Caller, Json, PageSize
from limno.spec.model import Model
from limno.wire import anomaly_detection
from limno.wire.anomaly_detection import watch_of
from limno.wire.data_quality import AnomalyDetectionConfig
from limno.workspace.health import Watch
from limno.workspace.session import Session

router = APIRouter(prefix="/api/2.0/quality-monitors", tags=["Monitors, legacy"])


class Exclusions(Model):
    excluded_table_full_names: list[str] = Field(default_factory=list)
    last_run_id: str | None = None
    latest_run_status: str | None = None


class SchemaMonitor(Model):
    object_type: Literal["schema"]
    object_id: str
    anomaly_detection_config: Exclusions = Exclusions()

    def over(self, old: Json) -> AnomalyDetectionConfig:
        excluded = self.anomaly_detection_config.excluded_table_full_names
        return AnomalyDetectionConfig.parse(old | {"excluded_table_full_names": excluded})


@router.post("")
def create_schema_monitor(body: SchemaMonitor, lake: Caller) -> Json:
    return _shown(lake, anomaly_detection.create(lake, body.object_id, body.over({})))


@router.get("")
def list_schema_monitors(lake: Caller, page_size: PageSize = 0, page_token: str = "") -> Json:
    page = Page(page_size, page_token)
    return page.of("quality_monitors", lake.health.list(), lambda watch: watch.name, lambda watch: _shown(lake, watch))


@router.get("/schema/{object_id}")
def get_schema_monitor(object_id: str, lake: Caller) -> Json:
    return _shown(lake, watch_of(lake, object_id))


@router.put("/schema/{object_id}")
def update_schema_monitor(object_id: str, body: SchemaMonitor, lake: Caller) -> Json:
    watch = watch_of(lake, object_id)
    old = anomaly_detection.monitor_info(lake, watch)["anomaly_detection_config"]
    return _shown(lake, anomaly_detection.update(lake, watch, body.over(old)))


@router.delete("/schema/{object_id}")
def delete_schema_monitor(object_id: str, lake: Caller) -> Json:
    anomaly_detection.delete(lake, watch_of(lake, object_id))
    return {}


def _shown(lake: Session, watch: Watch) -> Json:
    info = anomaly_detection.monitor_info(lake, watch)
    status = "SUCCESS" if lake.health.status(watch.schema_id) else "PENDING"
    info["anomaly_detection_config"]["latest_run_status"] = f"ANOMALY_DETECTION_RUN_STATUS_{status}"
    return info
