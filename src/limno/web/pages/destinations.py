"""Where messages go, and what became of the latest."""

from typing import Any

from fastapi import Response

from limno.errors import InvalidInput
from limno.web.forms import Typed
from limno.web.routing import Visitor, page_router

router = page_router()

TYPES = {"slack": "Slack", "pagerduty": "PagerDuty", "teams": "Microsoft Teams", "email": "Email", "webhook": "Webhook"}
# These are never shown again, so a field left blank keeps its value.
_SECRETS = {
    "email": (),
    "slack": ("url", "oauth_token", "channel_id"),
    "pagerduty": ("integration_key",),
    "teams": ("url",),
    "webhook": ("url", "username", "password", "headers", "body"),
}
_LATEST_MESSAGES = 20


@router.get("/destinations")
def destination_list(visit: Visitor) -> Response:
    lake = visit.lake
    deliveries = lake.deliveries.list(limit=_LATEST_MESSAGES) if lake.principal.is_admin else ()
    return visit.page(
        "alerts/destinations.html", destinations=lake.destinations.list(), deliveries=deliveries, types=TYPES
    )


@router.get("/destinations/new")
def new_destination_page(visit: Visitor) -> Response:
    visit.lake.require_admin("create destinations")
    return visit.page("alerts/destination.html", destination=None, values={"type": "slack"}, types=TYPES)


@router.post("/destinations/new")
def create_destination(visit: Visitor) -> Response:
    visit.on_error(new_destination_page)
    kind = visit.typed.text("type")
    added = visit.lake.destinations.create(visit.typed.text("name"), type=kind, **_settings(visit.typed, kind))
    return visit.redirect("/destinations", f"Added {added.name}. Send it a test to be sure.")


@router.get("/destinations/{key}")
def destination_page(key: str, visit: Visitor) -> Response:
    visit.lake.require_admin("change destinations")
    found = visit.lake.destinations.get(key)
    values = {"name": found.name, "type": found.type, "addresses": ", ".join(found.addresses)}
    values |= {"recoveries": "on"} if "recoveries" in found.given else {}
    return visit.page(
        "alerts/destination.html", destination=found, values=values, types=TYPES, secrets=_SECRETS[found.type]
    )


@router.post("/destinations/{key}")
def update_destination(key: str, visit: Visitor) -> Response:
    visit.on_error(destination_page, key)
    kind = visit.lake.destinations.get(key).type
    cleared = {name: None for name in visit.typed.texts("clear") if name in _SECRETS[kind]}
    visit.lake.destinations.update(key, name=visit.typed.text("name"), **cleared | _settings(visit.typed, kind))
    return visit.redirect("/destinations", "Saved.")


@router.post("/destinations/{key}/test")
def test_destination(key: str, visit: Visitor) -> Response:
    visit.on_error(destination_list)
    visit.lake.destinations.test(key)
    return visit.redirect("/destinations", "The test message was accepted.")


@router.post("/destinations/{key}/delete")
def delete_destination(key: str, visit: Visitor) -> Response:
    visit.lake.destinations.delete(key)
    return visit.redirect("/destinations", "Destination deleted.")


@router.post("/deliveries/retry")
def retry_deliveries(visit: Visitor) -> Response:
    visit.lake.deliveries.retry()
    return visit.redirect("/destinations", "Every unsent message is being tried again.")


def _settings(typed: Typed, kind: str) -> dict[str, Any]:
    settings: dict[str, Any] = {name: typed.text(name) for name in _SECRETS.get(kind, ()) if typed.text(name)}
    if "headers" in settings:
        lines = [line.partition(":") for line in settings["headers"].splitlines() if line.strip()]
        if not all(sign for _, sign, _ in lines):
            raise InvalidInput("Write each header on a line of its own, like X-Team: data.", "headers")
        settings["headers"] = {name.strip(): value.strip() for name, _, value in lines}
    if kind == "email":
        settings["addresses"] = typed.items_in("addresses")
    elif kind == "webhook":
        settings["recoveries"] = "recoveries" in typed
    return settings
