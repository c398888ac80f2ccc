"""SQL alerts."""

from typing import Any

from fastapi import Response

from limno.errors import InvalidInput
from limno.web.links import url
from limno.web.paging import Paged
from limno.web.query_forms import alert_values, new_alert_values, typed_alert
from limno.web.routing import Visitor, page_router
from limno.web.running import alert_call
from limno.web.visit import Visit
from limno.workspace.alert_rows import Outcome
from limno.workspace.session import Session

router = page_router()

_ON_HEALTH = """SELECT status, event_time, _internal_debug_info.message
FROM system.data_quality_monitoring.table_results
WHERE table_id = '{}'
ORDER BY event_time DESC
LIMIT 1"""
_WORST_FIRST = ("TRIGGERED", "ERROR", "UNKNOWN", "OK")


@router.get("/alerts")
def alert_list(visit: Visitor, trash: bool = False) -> Response:
    alerts = sorted(visit.lake.alerts.list(trashed=trash), key=lambda each: (_WORST_FIRST.index(each.state), each.name))
    return visit.page("alerts/list.html", paged=Paged(alerts, visit), trash=trash)


@router.get("/alerts/new")
def new_alert_page(visit: Visitor) -> Response:
    values = new_alert_values()
    if name := visit.query.get("table"):
        table = visit.lake.tables.get(name)
        values |= {"name": f"{table.full_name} is unhealthy", "query": _ON_HEALTH.format(table.id)}
        values |= {"column": "status", "operator": "=", "threshold": "Unhealthy", "empty_result": "UNKNOWN"}
    return _form(visit, None, values)


@router.post("/alerts/draft")
def draft_alert(visit: Visitor) -> Response:
    """Start an alert from what is in the SQL editor."""
    names = ("name", "query", "parameters", "columns")
    return _form(visit, None, new_alert_values() | {name: visit.typed.getlist(name) for name in names})


@router.post("/alerts/new")
def create_alert(visit: Visitor) -> Response:
    visit.on_error(new_alert_page)
    settings = typed_alert(visit.typed, None)
    outcome = _preview(visit, None, settings)
    if "preview" in visit.typed:
        return _form(visit, None, {}, outcome)
    alert = visit.lake.alerts.create(visit.typed.text("name"), **settings)
    return visit.redirect(url("alerts", alert.id), f"Created. Right now: {outcome.message}")


@router.get("/alerts/{key}")
def alert_page(key: str, visit: Visitor) -> Response:
    return visit.page("alerts/one.html", alert=visit.lake.alerts.get(key))


@router.get("/alerts/{key}/edit")
def edit_page(key: str, visit: Visitor) -> Response:
    alert = visit.lake.alerts.get(key)
    return _form(visit, key, alert_values(alert.settings, alert.recipients) | {"name": alert.name})


@router.post("/alerts/{key}/edit")
def update_alert(key: str, visit: Visitor) -> Response:
    visit.on_error(edit_page, key)
    settings = typed_alert(visit.typed, visit.lake.alerts.get(key).settings)
    outcome = _preview(visit, key, settings)
    if "preview" in visit.typed:
        return _form(visit, key, {}, outcome)
    alert = visit.lake.alerts.update(key, name=visit.typed.text("name"), **settings)
    return visit.redirect(url("alerts", alert.id), "Saved.")


@router.post("/alerts/{key}")
def act_on_alert(key: str, visit: Visitor) -> Response:
    visit.on_error(alert_page, key)
    alerts, action = visit.lake.alerts, visit.typed.text("action")
    if action == "delete":
        alerts.delete(key)
        return visit.redirect("/alerts", "The alert is in the trash for 30 days.")
    alert = alerts.restore(key) if action == "restore" else _apart(visit, "run", key, {})
    return visit.redirect(url("alerts", alert.id))


def recipient_choices(lake: Session) -> dict[str, str]:
    choices = {each.name: f"{each.name} ({each.type})" for each in lake.destinations.list()}
    return choices | {user.name: f"{user.name} (user)" for user in lake.users.list() if user.email}


def _form(visit: Visit, key: str | None, values: dict[str, Any], outcome: Outcome | None = None) -> Response:
    alert = visit.lake.alerts.get(key) if key else None
    choices = recipient_choices(visit.lake)
    return visit.page("alerts/form.html", alert=alert, values=values, outcome=outcome, recipients=choices)


def _preview(visit: Visit, key: str | None, settings: dict[str, Any]) -> Outcome:
    """Run the query, so that an alert which could never work is not saved."""
    outcome: Outcome = _apart(visit, "preview", key, settings)
    if outcome.is_mistaken:
        raise InvalidInput(outcome.message, outcome.field)
    return outcome


def _apart(visit: Visit, operation: str, key: str | None, settings: dict[str, Any]) -> Any:
    user = visit.lake.principal.id
    return visit.server.queries.submit(user, alert_call, user, operation, key, settings).future.result()
