from limno.workspace import queue
from tests.api.permissions import Case

M = "/api/data-quality/v1/monitors"
ONE = M + "/{object_type}/{object_id}"
L = "/api/2.1/unity-catalog/tables/{table_name}/monitor"
V2 = "/api/2.0/quality-monitors"
SNAPSHOT = {"data_profiling_config": {"snapshot": {}}}


def naming(table_id):
    return {"object_type": "table", "object_id": table_id, "table_name": table_id}


def table(**more):
    return lambda world: naming(world.table_id) | more


def monitored(world):
    return naming(world.new_table(monitored=True).id)


def refresh(world):
    return naming(world.table_id) | {"refresh_id": world.lake.refreshes.list(world.table)[0].id}


def cancellable(world):
    """One that is cancelled already, which no worker can finish first. Cancelling it again succeeds."""
    with world.lake.workspace.store.writing():
        refresh_id = queue.add(world.lake.workspace.store, world.table_id)
        world.lake.refreshes.cancel(world.table, refresh_id)
    return naming(world.table_id) | {"refresh_id": refresh_id}


def new_monitor(world):
    return {"json": {"object_type": "table", "object_id": world.new_table().id} | SNAPSHOT}


def new_watch(world):
    return {"json": {"object_type": "schema", "object_id": world.new_schema().id}}


def watched(world):
    target = new_watch(world)["json"]
    world.lake.health.enable(target["object_id"], scan=False)
    return target | {"json": target, "params": {"update_mask": "*"}}


CASES = [
    Case(f"GET {M}", "stranger"),
    Case(f"POST {M}", "manager", new_monitor),
    Case(f"GET {ONE}", "reader", table()),
    Case(f"PATCH {ONE}", "manager", table(params={"update_mask": "data_profiling_config.schedule"})),
    Case(f"DELETE {ONE}", "manager", monitored),
    Case(f"POST {M}", "manager", new_watch),
    Case(f"GET {ONE}", "reader", watched),
    Case(f"PATCH {ONE}", "manager", watched),
    Case(f"DELETE {ONE}", "manager", watched),
    Case(f"POST {L}", "manager", lambda world: naming(world.new_table().id) | {"json": {"snapshot": {}}}),
    Case(f"GET {L}", "reader", table()),
    Case(f"PUT {L}", "manager", table(json={"time_series": {"timestamp_col": "ts", "granularities": ["1 day"]}})),
    Case(f"DELETE {L}", "manager", monitored),
    Case("POST /api/2.1/quality-monitoring/tables/{table_name}/monitor/dashboard", "manager", table()),
    *(
        case
        for monitor in (ONE, L)
        for case in (
            Case(f"POST {monitor}/refreshes", "manager", table()),
            Case(f"GET {monitor}/refreshes", "reader", table()),
            Case(f"GET {monitor}/refreshes/{{refresh_id}}", "reader", refresh),
            Case(f"POST {monitor}/refreshes/{{refresh_id}}/cancel", "manager", cancellable),
        )
    ),
    Case(f"GET {V2}", "stranger"),
    Case(f"POST {V2}", "manager", new_watch),
    Case(f"GET {V2}/schema/{{object_id}}", "reader", watched),
    Case(f"PUT {V2}/schema/{{object_id}}", "manager", watched),
    Case(f"DELETE {V2}/schema/{{object_id}}", "manager", watched),
]
