from tests.api.permissions import Case

OPERATION = "POST /api/limno/v1/{resource}/{operation}"


def calling(resource, operation):
    return lambda world: {"resource": resource, "operation": operation, "json": {"table": world.table_id}}


CASES = [
    Case("GET /.well-known/databricks-config", "nobody"),
    Case("GET /healthz", "nobody"),
    Case("GET /docs", "nobody"),
    Case("GET /openapi.json", "nobody"),
    Case("GET /metrics", "stranger"),
    Case(OPERATION, "reader", calling("monitors", "get")),
    Case(OPERATION, "manager", calling("monitors", "update")),
]
