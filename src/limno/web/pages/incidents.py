"""Incidents, and what people do about them."""

from contextlib import suppress
from typing import Literal

from fastapi import Response
from fastapi.responses import HTMLResponse

from limno.errors import NotFound, PermissionDenied
from limno.web.evidence import evidence_chart, evidence_link
from limno.web.links import url
from limno.web.paging import Paged
from limno.web.routing import Number, Visitor, page_router
from limno.workspace.access import Privilege
from limno.workspace.incident_rows import Problem
from limno.workspace.session import Session

router = page_router()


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
        links={problem.id: evidence_link(visit.lake, problem) for problem in incident.problems},
        may_manage=any(_manages(visit.lake, problem) for problem in incident.problems),
    )


@router.get("/incidents/{number}/chart")
def problem_chart(number: Number, visit: Visitor, problem: int = 0) -> Response:
    """Nothing, if the problem has no chart or the visitor may not see it."""
    found = (each for each in visit.lake.incidents.get(number).problems if each.id == problem)
    return HTMLResponse("".join(evidence_chart(visit.lake, each) for each in found))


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


def _manages(lake: Session, problem: Problem) -> bool:
    with suppress(NotFound, PermissionDenied):
        return lake.principal.is_admin or bool(
            problem.entry_id and lake.access().get(problem.entry_id, None, Privilege.MANAGE)
        )
    return False
