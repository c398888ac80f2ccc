"""Addresses within dashboards. Each is None if the monitor has no dashboard."""

from limno.dashboards.targets import target_of
from limno.spec.findings import Finding
from limno.web.links import url
from limno.workspace.dashboards_rows import id_of
from limno.workspace.monitor_rows import Monitor


def dashboard_link(monitor: Monitor, **filters: str | None) -> str | None:
    return None if monitor.settings.skip_builtin_dashboard else url("dashboards", id_of(monitor), **filters)


def finding_link(monitor: Monitor, finding: Finding) -> str | None:
    return dashboard_link(monitor, **target_of(finding))
