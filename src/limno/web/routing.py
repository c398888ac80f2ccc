"""What every page passes through: signing in, the check against forged forms, error pages and security headers."""

import logging
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Annotated, Any
from uuid import uuid4

from fastapi import APIRouter, Depends, Path, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from limno.errors import InvalidInput, LimnoError, NotFound, Unauthenticated
from limno.web.links import url
from limno.web.visit import Visit

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self' data: blob:; connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
}
_log = logging.getLogger(__name__)


async def _visit(request: Request) -> Visit:
    visit: Visit = request.state.visit
    return visit


Visitor = Annotated[Visit, Depends(_visit)]
Number = Annotated[int, Path(ge=0, lt=2**63)]


class _Page(APIRoute):
    needs_login = True

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        answer = super().get_route_handler()

        async def guarded(request: Request) -> Response:
            visit = request.state.visit = Visit(request)
            try:
                await run_in_threadpool(visit.identify)
                if self.needs_login and not visit.is_signed_in:
                    return _to_login(visit)
                if request.method not in ("GET", "HEAD"):
                    await visit.read_form()
                response = await answer(request)
            except ClientDisconnect:
                raise
            except Exception as error:
                response = await run_in_threadpool(_explain, visit, _in_our_words(error))
            return _secured(response)

        return guarded


class _PublicPage(_Page):
    needs_login = False


def page_router(*, public: bool = False) -> APIRouter:
    return APIRouter(route_class=_PublicPage if public else _Page)


def missing_page(request: Request) -> Response:
    """Answer a browser that asks for an address that no route has."""
    visit = Visit(request)
    visit.identify()
    return _secured(_explain(visit, NotFound("There is no page at this address.")))


def _to_login(visit: Visit) -> Response:
    if visit.is_fetch:
        return _explain(visit, Unauthenticated("You have been signed out. Sign in again in another tab, then retry."))
    return visit.redirect(url("login", next=visit.here if visit.request.method == "GET" else None))


def _in_our_words(error: Exception) -> LimnoError:
    if isinstance(error, LimnoError):
        return error
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        return InvalidInput(f"{first['loc'][-1]}: {first['msg']}. Check the address.")
    if isinstance(error, HTTPException):
        refusal = InvalidInput(f"The request cannot be read: {error.detail}")
        refusal.http_status = error.status_code
        return refusal
    _log.error("Fault %s", reference := uuid4().hex[:8], exc_info=error)
    return LimnoError(f"Limno hit a fault of its own: see {reference} in its log.")


def _explain(visit: Visit, error: LimnoError) -> Response:
    """Show the error on the page whose form was sent, or else on a page of its own."""
    if visit.is_fetch:
        return Response(str(error), error.http_status, media_type="text/plain")
    visit.error = error
    if visit.form_page:
        with suppress(LimnoError):
            return visit.form_page()
    return visit.page("error.html")


def _secured(response: Response) -> Response:
    for name, value in _HEADERS.items():
        response.headers.setdefault(name, value)
    return response
