"""Addresses within dashboards. Each is None if the monitor has no dashboard that the visitor may open."""

from limno.dashboards.targets import target_of
from limno.errors import NotFound
from limno.spec.findings import Finding
from limno.web.links import url
from limno.workspace.dashboards_rows import id_of
from limno.workspace.monitor_rows import Monitor
from limno.workspace.session import Session


def dashboard_link(lake: Session, monitor: Monitor, **filters: str | None) -> str | None:
    if monitor.settings.skip_builtin_dashboard:
        return None
    try:
        return url("dashboards", lake.dashboards.get(id_of(monitor)).id, **filters)
    except NotFound:
        return None


def finding_link(lake: Session, monitor: Monitor, finding: Finding) -> str | None:
    return dashboard_link(lake, monitor, **target_of(finding))
