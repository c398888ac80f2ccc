"""`w.statement_execution`."""

import json

from fastapi import APIRouter, Request, Response

from limno.api.parameters import Caller, Json, Number, Server
from limno.api.statement_cache import Statement, StatementCache
from limno.errors import InvalidInput, LimnoError, NotFound, PermissionDenied
from limno.runtime.queries import Cancelled
from limno.runtime.waiting import wait_for
from limno.wire.statements import StatementRequest, StatementResult, chunk_info, execute

router = APIRouter(tags=["SQL statements"])

_STATEMENTS = "/api/2.0/sql/statements"
_SQL_STATES = {NotFound: "42P01", PermissionDenied: "42501"}
_cache = StatementCache()


@router.post(_STATEMENTS)
@router.post(_STATEMENTS + "/", include_in_schema=False)  # as Databricks' curl examples spell it
async def execute_statement(body: StatementRequest, request: Request, lake: Caller, server: Server) -> Response:
    """Run one read-only Spark SQL query. A mistake in it is a 200 whose state is FAILED."""
    job = server.queries.submit(lake.principal.id, execute, lake.principal.id, body)
    _cache.add(statement := Statement(job, body.disposition == "INLINE"))
    if body.wait_seconds and not await wait_for(job, body.wait_seconds) and body.on_wait_timeout == "CANCEL":
        job.cancel()
    return _reply(statement, request)


@router.get(_STATEMENTS + "/{statement_id}")
async def get_statement(statement_id: str, request: Request, lake: Caller) -> Response:
    """Only the user who sent a statement can see it."""
    return _reply(_cache.get(statement_id, lake.principal.id), request)


@router.post(_STATEMENTS + "/{statement_id}/cancel")
async def cancel_statement(statement_id: str, lake: Caller) -> Json:
    _cache.get(statement_id, lake.principal.id).job.cancel()
    return {}


@router.get(_STATEMENTS + "/{statement_id}/result/chunks/{chunk_index}")
async def get_result_chunk(statement_id: str, chunk_index: Number, request: Request, lake: Caller) -> Response:
    statement = _cache.get(statement_id, lake.principal.id)
    if not (result := statement.result) or chunk_index:
        raise NotFound("That chunk does not exist. A statement that has succeeded has one, numbered 0.")
    return Response(_chunk(statement, result, request), media_type="application/json")


@router.get("/statement-results/{secret}", response_class=Response)
async def download_result(secret: str) -> Response:
    """The target of an external link. Clients send no token here: the link is the secret, and lasts 15 minutes."""
    return Response(_cache.linked(secret).content, media_type="application/octet-stream")


def _reply(statement: Statement, request: Request) -> Response:
    status = _status(statement)
    reply = {"statement_id": statement.id, "status": status}
    if status["state"] != "SUCCEEDED" or not (result := statement.result):
        return Response(json.dumps(reply), media_type="application/json")
    content = _with(reply | {"manifest": result.manifest}, "result", _chunk(statement, result, request))
    return Response(content, media_type="application/json")


def _status(statement: Statement) -> Json:
    job = statement.job
    if not job.future.done():
        return {"state": "CANCELED" if job.is_cancelled else "RUNNING" if job.is_running else "PENDING"}
    if (error := job.future.exception()) is None:
        return {"state": "SUCCEEDED"}
    if isinstance(error, Cancelled):
        return {"state": "CANCELED"}
    if not isinstance(error, LimnoError):
        raise error
    code = "BAD_REQUEST" if isinstance(error, InvalidInput | PermissionDenied) else "INTERNAL_ERROR"
    sql_state = next((state for kind, state in _SQL_STATES.items() if isinstance(error, kind)), None)
    return {"state": "FAILED", "error": {"error_code": code, "message": str(error)}, "sql_state": sql_state}


def _chunk(statement: Statement, result: StatementResult, request: Request) -> bytes:
    info = chunk_info(result.rows, result.content)
    if statement.is_inline:
        return _with(info, "data_array", result.content)
    secret, expires_at = statement.live_link()
    link = {
        "external_link": str(request.url_for("download_result", secret=secret)),
        "expiration": expires_at.isoformat(),
    }
    return json.dumps({"external_links": [info | link] if result.rows else []}).encode()


def _with(fields: Json, name: str, encoded: bytes) -> bytes:
    """Add a field that is JSON already, and may be too large to parse here."""
    return b"".join((json.dumps(fields)[:-1].encode(), f', "{name}": '.encode(), encoded, b"}"))
