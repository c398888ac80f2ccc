"""Every error as Databricks' clients expect it: a status, and a body with a code and a message."""

import json
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from limno.errors import InvalidInput, LimnoError


class Failure(BaseModel):
    error_code: str
    message: str
    field: str | None = None


def failure(status: int, code: str, message: str, headers: Mapping[str, str] | None = None, **more: Any) -> Response:
    # The SDK retries for five minutes on this phrase, which a message can hold by quoting its input.
    message = message.replace("Unexpected error", "unexpected error")
    headers = {"WWW-Authenticate": "Bearer"} if status == 401 else headers
    return Response(json.dumps({"error_code": code, "message": message} | more), status, headers, "application/json")


def failure_from(error: LimnoError) -> Response:
    return failure(error.http_status, error.code, str(error), field=error.field, kinds=_kinds(error))


def _kinds(error: LimnoError) -> list[list[str]]:
    """Limno's own client raises the same class again."""
    return [[kind.__module__, kind.__name__] for kind in type(error).__mro__ if issubclass(kind, LimnoError)]


async def _refused(_: Request, error: LimnoError) -> Response:
    return failure_from(error)


async def _malformed(_: Request, error: RequestValidationError) -> Response:
    first = error.errors()[0]
    if first["type"] == "json_invalid":
        return failure(400, "MALFORMED_REQUEST", f"The body is not valid JSON: {first['ctx']['error']}.")
    field = ".".join(map(str, first["loc"][1:] or first["loc"]))
    return failure_from(InvalidInput(f"{field}: {first['msg'].removeprefix('Value error, ').rstrip('.')}.", field))


async def _unrouted(request: Request, error: HTTPException) -> Response:
    if error.status_code in (404, 405) and error.detail == HTTPStatus(error.status_code).phrase:
        message = f"Limno has no {request.method} {request.scope['path'][:300]}. /docs lists what it has."
        return failure(error.status_code, "ENDPOINT_NOT_FOUND", message, error.headers)
    return failure(error.status_code, HTTPStatus(error.status_code).name, error.detail, error.headers)


HANDLERS: dict[Any, Any] = {LimnoError: _refused, RequestValidationError: _malformed, HTTPException: _unrouted}
