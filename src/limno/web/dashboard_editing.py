"""Customising, sharing and deleting a dashboard."""

from fastapi import Response

from limno.errors import InvalidInput
from limno.web.links import local, url
from limno.web.routing import Visitor, page_router
from limno.workspace.dashboards import chart_in

router = page_router()
_NEW = "new"
_EXAMPLE = """SELECT window.start, count AS rows
FROM {table}
WHERE column_name = ':table'
  AND granularity <=> :granularity
  AND window.start BETWEEN :first_window AND :last_window
  AND slice_key <=> :slice_key AND slice_value <=> :slice_value
  AND {model} = :model"""


@router.post("/dashboards/{dashboard_id}/arrange")
def arrange(dashboard_id: str, visit: Visitor) -> Response:
    typed, order = visit.typed, visit.typed.getlist("order")
    for direction, step in (("earlier", -1), ("later", 1)):
        if (key := typed.get(direction)) in order:
            place = order.index(key)
            order.insert(max(place + step, 0), order.pop(place))
    is_moved = order != typed.getlist("order")
    visit.lake.dashboards.arrange(
        dashboard_id, order=order * is_moved, hide=typed.getlist("hide"), show=typed.getlist("show")
    )
    return visit.redirect(local(typed.text("back")))


@router.post("/dashboards/{dashboard_id}/reset")
def reset(dashboard_id: str, visit: Visitor) -> Response:
    visit.lake.dashboards.reset(dashboard_id)
    return visit.redirect(local(visit.typed.text("back")), "Every chart is shown, in the usual order.")


@router.get("/dashboards/{dashboard_id}/charts/{key}")
def chart_form(dashboard_id: str, key: str, visit: Visitor) -> Response:
    from limno.dashboards.conditions import name_of
    from limno.workspace.dashboards_data import subject_of

    dashboard = visit.lake.dashboards.get(dashboard_id)
    if key == _NEW:
        subject = subject_of(visit.lake.workspace, dashboard)
        values = {
            "kind": "line",
            "query": _EXAMPLE.format(table=subject.profile.name, model=name_of(subject.model_column)),
        }
    else:
        values = chart_in(dashboard.layout, key).model_dump()
    return visit.page("dashboards/chart.html", dashboard=dashboard, key=key, is_new=key == _NEW, values=values)


@router.post("/dashboards/{dashboard_id}/charts/{key}")
def save_chart(dashboard_id: str, key: str, visit: Visitor) -> Response:
    from limno.workspace.dashboards_queries import save

    visit.on_error(chart_form, dashboard_id, key)
    dashboard, user = visit.lake.dashboards.get(dashboard_id), visit.lake.principal.id
    fields = {name: visit.typed.text(name) for name in ("title", "query", "kind")}
    for name in (name for name in ("title", "query") if not fields[name]):
        raise InvalidInput(f"Give the chart a {name}.", name)
    visit.server.queries.submit(
        user, save, user, dashboard.id, fields | {"key": None if key == _NEW else key}
    ).future.result()
    return visit.redirect(url("dashboards", dashboard.id), f"Saved {fields['title']} on the overview.")


@router.post("/dashboards/{dashboard_id}/charts/{key}/remove")
def remove_chart(dashboard_id: str, key: str, visit: Visitor) -> Response:
    visit.lake.dashboards.remove_chart(dashboard_id, key)
    return visit.redirect(url("dashboards", dashboard_id, customise=1), "The chart is removed.")


@router.get("/dashboards/{dashboard_id}/sharing")
def sharing(dashboard_id: str, visit: Visitor) -> Response:
    lake = visit.lake
    shares = lake.dashboards.shares(dashboard_id)
    names = [group.name for group in lake.groups.list()] + [user.name for user in lake.users.list()]
    return visit.page(
        "dashboards/sharing.html", dashboard=lake.dashboards.get(dashboard_id), shares=shares, names=names
    )


@router.post("/dashboards/{dashboard_id}/sharing")
def share(dashboard_id: str, visit: Visitor) -> Response:
    visit.on_error(sharing, dashboard_id)
    name = visit.typed.text("name")
    visit.lake.dashboards.share(dashboard_id, name, can_edit=visit.typed.text("may") == "edit")
    return visit.redirect(url("dashboards", dashboard_id, "sharing"), f"Shared with {name}.")


@router.post("/dashboards/{dashboard_id}/sharing/remove")
def unshare(dashboard_id: str, visit: Visitor) -> Response:
    visit.lake.dashboards.unshare(dashboard_id, name := visit.typed.text("name"))
    return visit.redirect(url("dashboards", dashboard_id, "sharing"), f"No longer shared with {name}.")


@router.post("/dashboards/{dashboard_id}/delete")
def delete(dashboard_id: str, visit: Visitor) -> Response:
    visit.lake.dashboards.delete(dashboard_id)
    return visit.redirect("/dashboards", "The dashboard is deleted. Its metric tables stay.")
