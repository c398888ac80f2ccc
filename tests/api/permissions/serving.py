from functools import cache

from tests.api.permissions import Case
from tests.api.permissions.web import form
from tests.server import unique
from tests.serving.model_server import ModelServer

ENDPOINT = "/api/2.0/serving-endpoints/{name}"
model_server = cache(ModelServer)  # lives as long as the shared server, which keeps checking on it


def endpoint(world, reader="CAN_VIEW"):
    name = unique("endpoint")
    world.lake.endpoints.create(name, {"v1": model_server().url}, schema=None)
    world.lake.endpoints.grant(name, reader, world.users["reader"])
    world.lake.endpoints.grant(name, "CAN_MANAGE", world.users["manager"])
    return {"name": name}


def query(reader):
    return lambda world: endpoint(world, reader) | {"json": {"dataframe_records": [{"x": 1}]}}


def posting(**fields):
    return lambda world: endpoint(world) | form(**fields)


CASES = [
    Case("POST /serving-endpoints/{name}/invocations", "reader", query("CAN_QUERY")),
    Case("POST /serving-endpoints/{name}/invocations", "manager", query("CAN_VIEW")),
    Case("GET /api/2.0/serving-endpoints", "stranger"),
    Case(f"GET {ENDPOINT}", "reader", endpoint),
    Case(f"GET {ENDPOINT}/metrics", "reader", endpoint),
    Case(f"DELETE {ENDPOINT}", "manager", endpoint),
    Case("GET /serving", "stranger"),
    Case("GET /serving/{name}", "reader", endpoint),
    Case("GET /serving/{name}/metrics", "reader", endpoint),
    Case("POST /serving/{name}/traffic", "manager", posting(**{"share-v1": 100})),
    Case("POST /serving/{name}/grants", "manager", posting(level="CAN_VIEW", to="users")),
    Case("POST /serving/{name}/revoke", "manager", posting(principal="users")),
]
