"""The server's own state."""

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, CollectorRegistry, Gauge, ProcessCollector, generate_latest

from limno.api.failures import failure
from limno.api.gate import TRAFFIC
from limno.api.parameters import Caller, Json, Server
from limno.errors import LimnoError
from limno.workspace.scheduler import Load, load

router = APIRouter(tags=["Server"])


@router.get("/.well-known/databricks-config")
async def describe_workspace() -> Json:
    """What the Databricks SDK asks, with no token, before its first call."""
    return {"workspace_id": "1"}


@router.get("/healthz")
def check_health(server: Server) -> Response:
    """200 while the database answers, and otherwise 503. It needs no token."""
    try:
        server.workspace.as_admin()
    except LimnoError:
        return failure(503, "TEMPORARILY_UNAVAILABLE", "The workspace database does not answer.")
    return Response('{"status": "ok"}', media_type="application/json")


@router.get("/metrics", response_class=Response)
def export_metrics(_: Caller, server: Server) -> Response:
    """Traffic, the refresh queue and the scheduler, for Prometheus. No table is named."""
    registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    for name, value in load(server.workspace.store):
        Gauge(f"limno_{name}", str(Load.model_fields[name].description), registry=registry).set(value)
    Gauge("limno_queries_unfinished", "Queries running or waiting here.", registry=registry).set(len(server.queries))
    return Response(generate_latest(registry) + generate_latest(TRAFFIC), media_type=CONTENT_TYPE_PLAIN_0_0_4)
