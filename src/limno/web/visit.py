"""One request from a browser: who sent it, what they typed, and the ways to answer."""

import secrets
from collections.abc import Callable, Mapping
from hashlib import sha256
from typing import Any
from urllib.parse import quote, unquote

from fastapi import Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse

from limno.errors import LimnoError, PermissionDenied
from limno.runtime.services import Services
from limno.web.forms import Form, Typed
from limno.web.rendering import render
from limno.workspace import logins
from limno.workspace.session import Session

_MAX_FIELDS = 20_000
_MAX_FLASH = 300  # characters, so that the cookie stays under 4 kB however they are spelt


class Visit:
    lake: Session  # set once the visitor is known

    def __init__(self, request: Request) -> None:
        self.request = request
        self.server: Services = request.app.state.services
        self.query = request.query_params
        self.typed = Typed()
        self.error: LimnoError | None = None
        self.is_error_shown = False
        self.form_page: Callable[[], Response] | None = None
        self.is_fetch = "x-csrf-token" in request.headers  # a page's script is asking, and wants no whole page
        # Before signing in a browser holds a secret that stands for nobody, so that the login form is protected too.
        self._secret = self._cookie("login") or secrets.token_hex(24)
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        self._bearer = token.strip() if scheme.lower() == "bearer" else None

    @property
    def is_signed_in(self) -> bool:
        return hasattr(self, "lake")

    @property
    def csrf(self) -> str:
        return sha256(f"csrf {self._secret}".encode()).hexdigest()

    @property
    def path(self) -> str:
        return quote(self.request.scope["path"])

    @property
    def here(self) -> str:
        query = self.request.scope["query_string"].decode("latin-1")
        return f"{self.path}?{query}" if query else self.path

    def identify(self) -> None:
        workspace = self.server.workspace
        if self._bearer:
            self.lake = workspace.sign_in(self._bearer)
        elif user_id := logins.user_with(workspace.store, self._secret):
            self.lake = workspace.acting_as(user_id)

    async def read_form(self) -> None:
        """Read what was typed, and refuse it unless one of our own pages sent it."""
        await self.request.body()  # kept, for a route that reads it again
        form = await self.request.form(max_files=0, max_fields=_MAX_FIELDS)
        self.typed = Typed([(name, str(value).replace("\r\n", "\n")) for name, value in form.multi_items()])
        proof = self.request.headers.get("x-csrf-token") or self.typed.text("csrf")
        is_from_here = self.request.headers.get("sec-fetch-site", "none") in ("same-origin", "none")
        if not self._bearer and not (is_from_here and secrets.compare_digest(proof.encode(), self.csrf.encode())):
            raise PermissionDenied("This form is out of date, or came from another site. Reload its page and retry.")

    def on_error(self, page: Callable[..., Response], *arguments: Any) -> None:
        """If this request fails, answer with `page(*arguments, visit)`: its form shows the error and what was typed."""
        self.form_page = lambda: page(*arguments, self)

    def form(self, action: str, values: Mapping[str, Any] | None = None) -> Form:
        """Return the state of the form that posts to `action`: as it was sent, or else with these values."""
        if self.request.method == "POST" and action.partition("?")[0] == self.path:
            return Form(action, self.typed, self.error)
        return Form(action, Typed.of(values or {}), None)

    def mark_error_shown(self) -> str:
        self.is_error_shown = True
        return ""

    def page(self, template: str, **context: Any) -> Response:
        flash = "" if self.is_fetch else unquote(self._cookie("flash"))
        html = render(template, visit=self, flash=flash, **context)
        response = HTMLResponse(html, self.error.http_status if self.error else 200)
        if flash:
            self._set_cookie(response, "flash", "", 0)
        if not self._cookie("login"):
            self._set_cookie(response, "login", self._secret, None)
        return response

    def redirect(self, address: str, message: str | None = None) -> Response:
        """Go to another page, which shows the message once."""
        response = RedirectResponse(address, 303)
        if message:
            self._set_cookie(response, "flash", quote(message[:_MAX_FLASH], safe=""), 60)
        return response

    def sign_in(self, secret: str, address: str) -> Response:
        logins.end(self.server.workspace.store, self._secret)
        return self._set_cookie(self.redirect(address), "login", secret, int(logins.LOGIN_LASTS.total_seconds()))

    def sign_out(self) -> Response:
        logins.end(self.server.workspace.store, self._secret)
        return self._set_cookie(self.redirect("/login", "You are signed out."), "login", "", 0)

    def _cookie_name(self, kind: str) -> str:
        """Browsers share cookies between ports, and the demo often runs beside a real server."""
        port = self.request.headers.get("host", "").rpartition(":")[2]
        return f"limno_{kind}_{port}" if port.isdecimal() else f"limno_{kind}"

    def _cookie(self, kind: str) -> str:
        return self.request.cookies.get(self._cookie_name(kind), "")

    def _set_cookie(self, response: Response, kind: str, value: str, seconds: int | None) -> Response:
        is_secure = "https" in (self.request.scope["scheme"], self.request.headers.get("x-forwarded-proto"))
        response.set_cookie(self._cookie_name(kind), value, seconds, secure=is_secure, httponly=True, samesite="lax")
        return response
