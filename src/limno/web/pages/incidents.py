"""Incidents, and what people do about them."""

from contextlib import suppress
from typing import Literal

from fastapi import Response

from limno.errors import NotFound, PermissionDenied
from limno.spec.profile import TABLE_ROW
from limno.web.dashboard_links import finding_link
from limno.web.links import entry_url, url
from limno.web.paging import Paged
from limno.web.routing import Number, Visitor, page_router
from limno.workspace.access import Privilege
from limno.workspace.incident_rows import Problem
from limno.workspace.incident_sources import FINDINGS, HEALTH
from limno.workspace.session import Session

router = page_router()

_CHARTS = {"freshness": "freshness", "daily_row_count": "rows", "total_row_count": "total"}


@router.get("/incidents")
def incident_list(visit: Visitor, state: Literal["open", "resolved", "all"] = "open", within: str = "") -> Response:
    paged = Paged(visit.lake.incidents.list(within or None, state=state), visit)
    return visit.page("incidents/list.html", paged=paged, state=state, within=within)


@router.get("/incidents/{number}")
def incident_page(number: Number, visit: Visitor) -> Response:
    incident = visit.lake.incidents.get(number)
    return visit.page(
        "incidents/one.html",
        incident=incident,
        links={problem.id: _evidence(visit.lake, problem) for problem in incident.problems},
        charts={
            problem.id: _CHARTS.get(problem.signal.kind)
            for problem in incident.problems
            if problem.source == HEALTH and problem.subject == incident.subject
        },
        may_manage=any(_manages(visit.lake, problem) for problem in incident.problems),
    )


@router.post("/incidents/{number}")
def act_on_incident(number: Number, visit: Visitor) -> Response:
    visit.on_error(incident_page, number)
    incidents, action = visit.lake.incidents, visit.typed.text("action")
    if action == "mute":
        incident = incidents.mute(number, visit.typed.text("duration"))
    elif action in ("acknowledge", "unmute", "dismiss"):
        incident = getattr(incidents, action)(number)
    else:
        raise NotFound("An incident can be acknowledged, muted, unmuted or dismissed.")
    return visit.redirect(url("incidents", number), incident.history[-1].text)


def _evidence(lake: Session, problem: Problem) -> str:
    """Return the page that shows a problem best: for a finding, its column and slice on the dashboard."""
    if problem.source == "endpoint":
        return url("serving", problem.subject.removeprefix("endpoint "), "metrics")
    signal, link = problem.signal, None
    if problem.source == FINDINGS:
        with suppress(NotFound, PermissionDenied):  # the monitor is gone, or its outputs are not the visitor's to read
            alike = [
                finding
                for finding in lake.findings.list(problem.subject, signal.window_start, signal.kind)
                if (finding.window.start, finding.granularity) == (signal.window_start, signal.granularity)
                and finding.column_name == (signal.column or TABLE_ROW)
            ]
            if finding := max(alike, key=lambda each: each.message == signal.message, default=None):
                link = finding_link(lake.monitors.get(problem.subject), finding)
    return link or entry_url(problem.subject, "quality")


def _manages(lake: Session, problem: Problem) -> bool:
    with suppress(NotFound, PermissionDenied):
        return lake.principal.is_admin or bool(
            problem.entry_id and lake.access().get(problem.entry_id, None, Privilege.MANAGE)
        )
    return False
