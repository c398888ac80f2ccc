"""`w.current_user`."""

from fastapi import APIRouter

from limno.api.parameters import Caller, Json
from limno.wire.catalog import user_info

router = APIRouter(tags=["Users and grants"])


@router.get("/api/2.0/preview/scim/v2/Me")
def get_current_user(lake: Caller) -> Json:
    return user_info(lake.users.me())
