"""`w.notification_destinations`."""

from fastapi import APIRouter

from limno.api.paging import Page
from limno.api.parameters import Caller, Json, PageSize
from limno.wire.destinations import Body, destination_info, settings_from, summary
from limno.wire.fields import by_creation

router = APIRouter(prefix="/api/2.0/notification-destinations", tags=["Destinations"])


@router.post("")
def create_destination(body: Body, lake: Caller) -> Json:
    lake.require_admin("create destinations")
    return destination_info(lake.destinations.create(body.display_name or "", **settings_from(body.config)))


@router.get("")
def list_destinations(lake: Caller, page_size: PageSize = 0, page_token: str = "") -> Json:
    return Page(page_size or 20, page_token).of("results", lake.destinations.list(), by_creation, summary)


@router.get("/{destination_id}")
def get_destination(destination_id: str, lake: Caller) -> Json:
    """Secrets are not returned, only whether each is set."""
    return destination_info(lake.destinations.get(destination_id))


@router.patch("/{destination_id}")
def update_destination(destination_id: str, body: Body, lake: Caller) -> Json:
    """What is left out stays as it is, and an empty text clears a secret."""
    changes = settings_from(body.config) if body.config else {}
    return destination_info(lake.destinations.update(destination_id, name=body.display_name, **changes))


@router.delete("/{destination_id}")
def delete_destination(destination_id: str, lake: Caller) -> Json:
    lake.destinations.delete(destination_id)
    return {}
