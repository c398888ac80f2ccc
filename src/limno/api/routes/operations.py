"""Every operation of the workspace, for Limno's own command line and Python client."""

from fastapi import APIRouter, Request, Response
from starlette.concurrency import run_in_threadpool

from limno.api.gate import bearer_token
from limno.api.parameters import Caller, Server
from limno.runtime.waiting import while_connected
from limno.wire.dispatch import ROUTE, dispatch

router = APIRouter(tags=["Limno"])

_RUN_SQL = {("statements", "run"), ("queries", "run"), ("alerts", "run"), ("alerts", "preview")}
_ARGUMENTS = {"requestBody": {"content": {"application/json": {"schema": {"type": "object"}}}}}


@router.post(ROUTE, openapi_extra=_ARGUMENTS)
async def call_operation(resource: str, operation: str, request: Request, lake: Caller, server: Server) -> Response:
    """Call what `limno.connect()` offers as `resource.operation`, such as `monitors/update`.

    The body holds the arguments by name, and the reply holds `result`.
    """
    call = (bearer_token(request.headers), resource, operation, await request.body())
    if (resource, operation) in _RUN_SQL:
        reply = await while_connected(request, server.queries.submit(lake.principal.id, dispatch, *call))
    else:
        reply = await run_in_threadpool(dispatch, server.workspace, *call)
    return Response(reply.body, reply.status, media_type="application/json")
