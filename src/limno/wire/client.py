"""The caller's half of a remote call: every resource's operations, sent to a server."""

import weakref
from functools import partial
from typing import Any

import httpx

from limno.errors import InvalidInput, LimnoError, Unauthenticated
from limno.wire.codec import as_declared, decode, encode
from limno.wire.dispatch import ROUTE, error_from
from limno.workspace.resource import Contract, Resource, contract_of
from limno.workspace.session import Lake

_CONNECT_SECONDS = 10  # an answer may take any time: the server limits its own work


class RemoteLake(Lake):
    def __init__(self, host: str, token: str | None) -> None:
        token = (token or "").strip()
        if not (token and token.isascii() and token.isprintable()):
            raise Unauthenticated("A server wants a token. Set LIMNO_TOKEN to one from `limno token create`.")
        if not host.startswith(("http://", "https://")):
            raise InvalidInput(f"The host {host!r} must start with http:// or https://.", "host")
        headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
        try:
            self._http = httpx.Client(
                base_url=host, headers=headers, timeout=httpx.Timeout(None, connect=_CONNECT_SECONDS)
            )
        except httpx.InvalidURL as error:
            raise InvalidInput(f"The host {host!r} is not a URL: {error}.", "host") from None
        self._host = host
        weakref.finalize(self, self._http.close)

    def _bind(self, name: str, resource: type[Resource]) -> object:
        return _RemoteResource(self, name, resource)

    def call(self, resource: str, operation: str, contract: Contract, /, *args: Any, **kwargs: Any) -> Any:
        body = encode(contract.arguments(args, kwargs))
        try:
            response = self._http.post(ROUTE.format(resource=resource, operation=operation), content=body)
        except httpx.HTTPError as error:
            raise LimnoError(f"{self._host} did not answer: {error}. Is `limno serve` running there?") from None
        try:
            reply = decode(response.content)
        except InvalidInput:
            reply = None
        match reply:
            case {"result": result} if response.is_success:
                return contract.result(as_declared(result, contract.hints["return"]))
            case {"error_code": str(), "message": str()}:
                raise error_from(reply)
        raise LimnoError(f"{self._host} answered {response.status_code}, and not as Limno does. Check LIMNO_HOST.")


class _RemoteResource:
    def __init__(self, lake: RemoteLake, name: str, resource: type[Resource]) -> None:
        self.lake, self._name, self._resource = lake, name, resource

    def __getattr__(self, method: str) -> Any:
        if contract := contract_of(self._resource, method):
            return partial(self.lake.call, self._name, method, contract)
        if getattr(function := getattr(self._resource, method), "is_helper", False):
            return partial(function, self)
        raise AttributeError(f"{self._name}.{method} is not an operation, so it cannot be called on a server.")
