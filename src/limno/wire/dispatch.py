"""The server's half of a remote call, free of any transport: mount `dispatch` at `POST ROUTE`."""

import sys
from typing import Any, NamedTuple

from limno import errors
from limno.errors import InvalidInput, LimnoError, NotFound
from limno.wire.codec import as_declared, decode, encode
from limno.workspace.resource import contract_of, resource_class
from limno.workspace.session import Workspace

ROUTE = "/api/limno/v1/{resource}/{operation}"


class Reply(NamedTuple):
    status: int
    body: bytes  # JSON


def dispatch(workspace: Workspace, token: str | None, resource: str, operation: str, body: bytes) -> Reply:
    """Call an operation as the token's user. The body is a JSON object of its arguments. This blocks."""
    try:
        lake = workspace.sign_in(token)
        if not (contract := contract_of(resource_class(resource), operation)):
            raise NotFound(f"This server has no operation {resource}.{operation}. It may be older than your client.")
        if not isinstance(arguments := decode(body), dict):
            raise InvalidInput("The body must be a JSON object of the operation's arguments.")
        arguments = {name: as_declared(value, contract.hints.get(name)) for name, value in arguments.items()}
        return Reply(200, encode({"result": getattr(getattr(lake, resource), operation)(**arguments)}))
    except LimnoError as error:
        return refusal(error)


def refusal(error: LimnoError) -> Reply:
    kinds = [[kind.__module__, kind.__name__] for kind in type(error).__mro__ if issubclass(kind, LimnoError)]
    details = {"error_code": error.code, "message": str(error), "field": error.field, "kinds": kinds}
    return Reply(error.http_status, encode(details))


def error_from(details: dict[str, Any]) -> LimnoError:
    """Rebuild an error as its own class, or as the nearest above it that this process has loaded."""
    named = (getattr(sys.modules.get(module, errors), name, None) for module, name in details.get("kinds", ()))
    kind = next((kind for kind in named if isinstance(kind, type) and issubclass(kind, LimnoError)), LimnoError)
    error = kind.__new__(kind)  # a subclass may build its message from other arguments
    LimnoError.__init__(error, details["message"], details.get("field"))
    error.code = details["error_code"]
    return error
