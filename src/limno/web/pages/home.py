"""The home page."""

from fastapi import Response

from limno.web.routing import Visitor, page_router

router = page_router()


@router.get("/")
def home(visit: Visitor) -> Response:
    return visit.page("base.html")
