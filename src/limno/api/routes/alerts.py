"""`w.alerts_v2`, and the earlier `w.alerts`. Each lists its own kind: with a query's text, or on a saved query."""

from typing import Annotated

from fastapi import APIRouter

from limno.api.paging import Page
from limno.api.parameters import Caller, Json, PageSize, shaped_like
from limno.wire import alerts, legacy_alerts
from limno.wire.fields import by_creation
from limno.wire.legacy_alerts import Request
from limno.wire.masks import masked

router = APIRouter(prefix="/api/2.0", tags=["Alerts"])

Body = Annotated[Json, shaped_like(alerts.Body)]


@router.post("/alerts")
def create_alert(body: Body, lake: Caller) -> Json:
    """A name that is taken gets a number."""
    return alerts.alert_info(lake.alerts.create(rename=True, **alerts.arguments_from(body)))


@router.get("/alerts")
def list_alerts(lake: Caller, page_size: PageSize = 0, page_token: str = "") -> Json:
    found = [alert for alert in lake.alerts.list() if not alert.saved_query_id]
    return Page(page_size, page_token).of("alerts", found, by_creation, alerts.alert_info)


@router.get("/alerts/{alert_id}")
def get_alert(alert_id: str, lake: Caller) -> Json:
    return alerts.alert_info(lake.alerts.get(alert_id))


@router.patch("/alerts/{alert_id}")
def update_alert(alert_id: str, body: Body, lake: Caller, update_mask: str = "") -> Json:
    old = get_alert(alert_id, lake)
    new = masked(old, body, update_mask, alerts.Body) | {"parent_path": old["parent_path"]}
    return alerts.alert_info(lake.alerts.update(alert_id, rename=True, **alerts.arguments_from(new)))


@router.delete("/alerts/{alert_id}")
def trash_alert(alert_id: str, lake: Caller, purge: bool = False) -> Json:
    lake.alerts.delete(alert_id, purge=purge)
    return {}


@router.post("/sql/alerts")
def create_legacy_alert(body: Request, lake: Caller) -> Json:
    """It runs hourly, and notifies its owner, if the owner has an email address."""
    arguments, me = legacy_alerts.arguments_from(body.alert), lake.users.me()
    notify = [me.name] if me.email else []
    return legacy_alerts.alert_info(
        lake.alerts.create(rename=body.auto_resolve_display_name, notify=notify, **arguments)
    )


@router.get("/sql/alerts")
def list_legacy_alerts(lake: Caller, page_size: PageSize = 0, page_token: str = "") -> Json:
    found = [alert for alert in lake.alerts.list() if alert.saved_query_id]
    return Page(page_size, page_token).of("results", found, by_creation, legacy_alerts.alert_info)


@router.get("/sql/alerts/{alert_id}")
def get_legacy_alert(alert_id: str, lake: Caller) -> Json:
    return legacy_alerts.alert_info(lake.alerts.get(alert_id))


@router.patch("/sql/alerts/{alert_id}")
def update_legacy_alert(alert_id: str, body: Request, lake: Caller) -> Json:
    new = masked(get_legacy_alert(alert_id, lake), body.alert, body.update_mask, legacy_alerts.Body)
    changes = legacy_alerts.arguments_from(new)
    return legacy_alerts.alert_info(lake.alerts.update(alert_id, rename=body.auto_resolve_display_name, **changes))


@router.delete("/sql/alerts/{alert_id}")
def trash_legacy_alert(alert_id: str, lake: Caller) -> Json:
    return trash_alert(alert_id, lake)
