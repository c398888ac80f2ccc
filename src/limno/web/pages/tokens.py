"""Tokens, for programs and for signing in."""

from fastapi import Response

from limno.web.paging import Paged
from limno.web.routing import Visitor, page_router
from limno.web.visit import Visit
from limno.workspace.tokens import NewToken

router = page_router()


@router.get("/tokens")
def token_list(visit: Visitor) -> Response:
    return _page(visit, None)


@router.post("/tokens")
def create_token(visit: Visitor) -> Response:
    """Answers with the page itself: a redirect would have to store the secret somewhere."""
    visit.on_error(token_list)
    typed = visit.typed
    token = visit.lake.tokens.create(
        typed.choice("user"), comment=typed.text("comment") or None, lifetime=typed.choice("lifetime")
    )
    return _page(visit, token)


@router.post("/tokens/{key}/revoke")
def revoke_token(key: str, visit: Visitor) -> Response:
    visit.lake.tokens.revoke(key)
    return visit.redirect("/tokens", "Token revoked.")


def _page(visit: Visit, new: NewToken | None) -> Response:
    lake = visit.lake
    users = [user.name for user in lake.users.list()] if lake.principal.is_admin else []
    return visit.page("settings/tokens.html", paged=Paged(lake.tokens.list()[::-1], visit), new=new, users=users)
