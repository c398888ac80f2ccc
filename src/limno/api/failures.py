"""Every error as Databricks' clients expect it: a status, and a body with a code and a message."""

import json
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException

from limno.errors import InvalidInput, LimnoError
from limno.web.routing import missing_page
from limno.wire.dispatch import ROUTE, refusal

_OWN_ROUTES = ROUTE.partition("{")[0]


class Failure(BaseModel):
    error_code: str
    message: str
    field: str | None = None


def failure(status: int, code: str, message: str, headers: Mapping[str, str] | None = None, **more: Any) -> Response:
    # The SDK retries for five minutes on this phrase, which a message can hold by quoting its input.
    message = message.replace("Unexpected error", "unexpected error")
    headers = {"WWW-Authenticate": "Bearer"} if status == 401 else headers
    return Response(json.dumps({"error_code": code, "message": message} | more), status, headers, "application/json")


async def refused(request: Request, error: LimnoError) -> Response:
    if request.scope["path"].startswith(_OWN_ROUTES):  # Limno's own client wants enough to raise the same class
        status, body = refusal(error)
        return Response(body, status, media_type="application/json")
    return failure(error.http_status, error.code, str(error), field=error.field)


async def _malformed(request: Request, error: RequestValidationError) -> Response:
    first = error.errors()[0]
    if first["type"] == "json_invalid":
        return failure(400, "MALFORMED_REQUEST", f"The body is not valid JSON: {first['ctx']['error']}.")
    field = ".".join(map(str, first["loc"][1:] or first["loc"]))
    return await refused(request, InvalidInput(f"{field}: {first['msg'].rstrip('.')}.", field))


async def _unrouted(request: Request, error: HTTPException) -> Response:
    is_browser = "text/html" in request.headers.get("accept", "") and not request.scope["path"].startswith("/api/")
    if error.status_code == 404 and is_browser:
        return await run_in_threadpool(missing_page, request)
    if error.status_code in (404, 405) and error.detail == HTTPStatus(error.status_code).phrase:
        message = f"Limno has no {request.method} {request.scope['path'][:300]}. /docs lists what it has."
        return failure(error.status_code, "ENDPOINT_NOT_FOUND", message, error.headers)
    return failure(error.status_code, HTTPStatus(error.status_code).name, error.detail, error.headers)


HANDLERS: dict[Any, Any] = {LimnoError: refused, RequestValidationError: _malformed, HTTPException: _unrouted}
