"""A table's Quality tab: its anomaly detection, its profile and who is told."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated, Any

from fastapi import Query, Response

from limno.errors import NotFound, PermissionDenied
from limno.spec.findings import Finding
from limno.spec.names import SCHEMA, parent_of
from limno.spec.words import counted
from limno.web.dashboard_links import dashboard_link, finding_link
from limno.web.explorer import Subject
from limno.web.health_charts import USUAL_DAYS, health_charts
from limno.web.links import entry_url, local
from limno.web.routing import Visitor, page_router
from limno.workspace.access import Privilege
from limno.workspace.session import Session
from limno.workspace.store import now

router = page_router()
_FINDINGS_SHOWN = 10

Days = Annotated[int, Query(ge=1, le=366)]


@router.get("/tables/{name}/quality")
def quality_page(name: str, visit: Visitor, days: Days = USUAL_DAYS) -> Response:
    lake, subject = visit.lake, Subject(visit, name)
    if not (subject.may_read or subject.may_manage):
        lake.access().require(subject.entry, Privilege.SELECT)
    schema, has_settings = parent_of(subject.name), subject.may_manage and subject.glance.kind == "table"
    return subject.page(
        "tables/quality.html",
        days=days,
        schema=schema,
        columns=[column.name for column in subject.columns()[0]] if has_settings else [],
        is_watched=any(watch.name == schema for watch in lake.health.list()),
        manages_schema=lake.access().allows(lake.access().get(schema, SCHEMA), Privilege.MANAGE),
        options=lake.health.options(name),
        report=next(iter(lake.overview.reports([subject.entry.id])), None),
        rules=[
            rule for rule in lake.routes.list() if f"{subject.name}.".startswith(f"{rule.scope}.") or rule.scope == "*"
        ],
        **_profile(lake, name),
    )


@router.get("/tables/{name}/quality/charts")
def charts(name: str, visit: Visitor, days: Days = USUAL_DAYS) -> Response:
    return visit.page("tables/charts.html", charts=health_charts(visit.lake, name, days))


@router.post("/tables/{name}/quality")
def set_options(name: str, visit: Visitor) -> Response:
    visit.on_error(quality_page, name)
    typed = visit.typed
    options = visit.lake.health.set(
        name,
        exclude="exclude" in typed,
        surges="surges" in typed,
        sensitivity=typed.text("sensitivity") or "medium",
        deadline=typed.text("deadline") or None,
        time=typed.choice("time"),
        segments=typed.texts("segments"),
        timezone=typed.text("timezone") or "UTC",
    )
    if not options.exclude and any(watch.name == parent_of(name) for watch in visit.lake.health.list()):
        visit.lake.health.scan(name)
    return visit.redirect(entry_url(name, "quality"), "Saved.")


@router.post("/health/{name}")
def switch_health(name: str, visit: Visitor) -> Response:
    """Enable or disable a schema's anomaly detection, or scan a schema or a table now."""
    health, action = visit.lake.health, visit.typed.text("action")
    if action == "disable":
        health.disable(name)
        message = f"Anomaly detection is off for {name}. Its history is kept."
    else:
        reports = health.enable(name) if action == "enable" else health.scan(name)
        unhealthy = sum(report.status == "Unhealthy" for report in reports)
        message = f"Scanned {counted(len(reports), 'table')}: {unhealthy or 'none'} unhealthy."
    return visit.redirect(local(visit.typed.text("back")), message)


def _profile(lake: Session, table: str) -> dict[str, Any]:
    try:
        # In this order, a refresh that ends in between is still shown as running, and the page then reloads.
        refresh = next(iter(lake.refreshes.list(table, limit=1)), None)
        monitor = lake.monitors.get(table)
    except NotFound:
        return {"monitor": None}
    findings: Sequence[Finding] = ()
    schedule = monitor.settings.schedule
    with suppress(PermissionDenied):  # they are in a table of their own, with its own grants
        findings = lake.findings.current(table)
    return {
        "monitor": monitor,
        "findings": [(each, finding_link(lake, monitor, each)) for each in findings[:_FINDINGS_SHOWN]],
        "more_findings": len(findings[_FINDINGS_SHOWN:]),
        "dashboard": dashboard_link(lake, monitor),
        "refresh": refresh,
        "next_refresh": schedule and schedule.next_fire(now()),
    }
