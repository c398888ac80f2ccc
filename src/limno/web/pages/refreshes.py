"""A profile's refreshes: their history, their progress, and starting and cancelling one."""

from fastapi import Response

from limno.web.dashboard_links import dashboard_link
from limno.web.explorer import Subject
from limno.web.links import entry_url
from limno.web.paging import Paged
from limno.web.routing import Number, Visitor, page_router
from limno.workspace.access import Privilege

router = page_router()


@router.get("/tables/{name}/refreshes")
def refreshes_page(name: str, visit: Visitor) -> Response:
    monitor, paged = visit.lake.monitors.get(name), Paged(visit.lake.refreshes.list(name), visit)
    access = visit.lake.access()
    context = {
        "monitor": monitor,
        "paged": paged,
        "may_manage": access.allows(access.get(name, None), Privilege.MANAGE),
    }
    if "brief" in visit.query:
        return visit.page("tables/refresh_progress.html", refresh=next(iter(paged.items), None))
    if visit.is_fetch:
        return visit.page("tables/refresh_list.html", **context)
    return Subject(visit, name).page("tables/refreshes.html", dashboard=dashboard_link(visit.lake, monitor), **context)


@router.post("/tables/{name}/refreshes")
def start_refresh(name: str, visit: Visitor) -> Response:
    visit.on_error(refreshes_page, name)
    visit.lake.refreshes.start(name, full="full" in visit.typed)
    return visit.redirect(entry_url(name, "refreshes"))


@router.post("/tables/{name}/refreshes/{number}/cancel")
def cancel_refresh(name: str, number: Number, visit: Visitor) -> Response:
    visit.on_error(refreshes_page, name)
    visit.lake.refreshes.cancel(name, number)
    return visit.redirect(entry_url(name, "refreshes"), "Cancelled. The next refresh completes the work.")
