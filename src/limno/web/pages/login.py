"""Signing in and out."""

from fastapi import Response

from limno.errors import Unauthenticated
from limno.web.links import local
from limno.web.routing import Visitor, page_router
from limno.web.visit import Visit
from limno.workspace import logins

router = page_router(public=True)


@router.get("/login")
def login_page(visit: Visitor, code: str = "") -> Response:
    destination = local(visit.query.get("next"))
    visit.on_error(_form)
    try:
        if code:
            return visit.sign_in(logins.start_with_link(visit.server.workspace.store, code), destination)
    except Unauthenticated:
        if not visit.is_signed_in:  # otherwise this browser is the one that used the link
            raise
    return visit.redirect(destination) if visit.is_signed_in else _form(visit)


@router.post("/login")
def sign_in(visit: Visitor) -> Response:
    visit.on_error(_form)
    try:
        secret = logins.start_with_token(visit.server.workspace.store, visit.typed.text("token"))
    except Unauthenticated:
        raise Unauthenticated("That token is wrong, expired or revoked.", "token") from None
    return visit.sign_in(secret, local(visit.query.get("next")))


@router.post("/logout")
def sign_out(visit: Visitor) -> Response:
    return visit.sign_out()


def _form(visit: Visit) -> Response:
    return visit.page("login.html")
