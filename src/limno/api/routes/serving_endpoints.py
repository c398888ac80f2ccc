"""`w.serving_endpoints`, and the way in for predictions."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import APIRouter, FastAPI, Request, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from limno.api.gate import bearer_token
from limno.api.parameters import Caller, Json
from limno.runtime.gateway.forwarding import MAX_BODY_BYTES, Gateway, running_gateway
from limno.wire.serving import Exposition, endpoint_to_wire
from limno.workspace.store import now

ENDPOINTS = "/api/2.0/serving-endpoints"


@asynccontextmanager
async def _with_gateway(app: FastAPI) -> AsyncIterator[None]:
    async with running_gateway(app.state.services.workspace) as app.state.gateway:
        yield


router = APIRouter(tags=["Serving endpoints"], lifespan=_with_gateway)


@router.post("/serving-endpoints/{name}/invocations", response_class=Response, max_body_size=2 * MAX_BODY_BYTES)
async def query_endpoint(name: str, request: Request) -> Response:
    """Pass a body in MLflow's scoring protocol to one of the endpoint's models. It takes CAN_QUERY."""
    gateway: Gateway = request.app.state.gateway
    ticket = await gateway.passes.get(bearer_token(request.headers), name)
    content_type = request.headers.get("content-type", "")
    if not content_type or "urlencoded" in content_type:  # which curl calls any body, unless told otherwise
        content_type = "application/json"
    answer, exchange = await gateway.invoke(ticket, request.stream(), content_type)
    headers = {"served-model-name": exchange.model, "x-request-id": exchange.request_id}
    headers["content-security-policy"] = "sandbox"  # a model server's page must never run as one of Limno's
    return Response(answer.body, answer.status, headers, answer.content_type)


@router.get(ENDPOINTS)
def list_endpoints(lake: Caller) -> Json:
    return {"endpoints": [endpoint_to_wire(endpoint) for endpoint in lake.endpoints.list()]}


@router.get(ENDPOINTS + "/{name}")
def get_endpoint(name: str, lake: Caller) -> Json:
    return endpoint_to_wire(lake.endpoints.get(name))


@router.delete(ENDPOINTS + "/{name}")
def delete_endpoint(name: str, lake: Caller) -> Json:
    """Its tables and their monitor stay."""
    lake.endpoints.delete(name)
    return {}


@router.get(ENDPOINTS + "/{name}/metrics", response_class=Response)
def export_endpoint_metrics(name: str, lake: Caller, request: Request) -> Response:
    """Requests, errors, latency and concurrency, for Prometheus or Datadog. It takes CAN_VIEW."""
    endpoint, at = lake.endpoints.get(name), now()
    request.app.state.gateway.books.store()
    exposition = Exposition(endpoint, lake.endpoints.history(name, "3m"), lake.endpoints.totals(name), at)
    return Response(exposition.text(), media_type=CONTENT_TYPE_PLAIN_0_0_4)
