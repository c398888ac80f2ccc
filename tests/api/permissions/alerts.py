from tests.api.permissions import Case
from tests.server import unique

D, Q, A, L = (f"/api/2.0/{path}" for path in ("notification-destinations", "sql/queries", "alerts", "sql/alerts"))
NEVER = {"cron": "0 0 0 1 1 ?", "paused": True}


def owner(world):
    """Readers and above ask after their own, and the others after the reader's."""
    return world.users.get(world.role if world.role == "manager" else "reader")


def new_destination(world):
    return {"json": {"display_name": unique("mail"), "config": {"email": {"addresses": ["a@example.com"]}}}}


def destination(world):
    return {
        "destination_id": world.lake.destinations.create(unique("mail"), type="email", addresses="a@example.com").id
    }


def query(world):
    made = world.lake.queries.create(unique("query"), query=f"SELECT 1 AS x FROM {world.table}", owner=owner(world))
    return {"query_id": made.id}


def alert(world, is_legacy=False):
    source = {"saved_query": query(world)["query_id"]} if is_legacy else {"query": f"SELECT 1 AS x FROM {world.table}"}
    settings = {"column": "x", "operator": "is null", "schedule": NEVER, "owner": owner(world)}
    return {"alert_id": world.lake.alerts.create(unique("alert"), **source, **settings).id}


def legacy_alert(world):
    return alert(world, is_legacy=True)


def new_alert(world):
    evaluation = {"source": {"name": "x"}, "comparison_operator": "IS_NULL"}
    schedule = {"quartz_cron_schedule": NEVER["cron"], "timezone_id": "UTC"}
    return {
        "json": {"display_name": "a", "query_text": "SELECT 1 AS x", "evaluation": evaluation, "schedule": schedule}
    }


def new_legacy_alert(world):
    return {"json": {"alert": query(world) | {"condition": {"op": "IS_NULL", "operand": {"column": {"name": "x"}}}}}}


def renaming(key):
    return {"json": {key: {"display_name": unique("renamed")}, "update_mask": "display_name"}}


CASES = [
    Case(f"POST {D}", "admin", new_destination),
    Case(f"GET {D}", "stranger"),
    Case(f"GET {D}/{{destination_id}}", "stranger", destination),
    Case(f"PATCH {D}/{{destination_id}}", "admin", lambda world: destination(world) | new_destination(world)),
    Case(f"DELETE {D}/{{destination_id}}", "admin", destination),
    Case("GET /api/2.0/preview/sql/data_sources", "stranger"),
    Case(f"POST {Q}", "stranger", lambda world: {"json": {"query": {"query_text": "SELECT 1"}}}),
    Case(f"GET {Q}", "stranger", lambda world: query(world) and {}),
    Case(f"GET {Q}/{{query_id}}", "reader", query),
    Case(f"PATCH {Q}/{{query_id}}", "reader", lambda world: query(world) | renaming("query")),
    Case(f"DELETE {Q}/{{query_id}}", "reader", query),
    Case(f"POST {A}", "stranger", new_alert),
    Case(f"GET {A}", "stranger", lambda world: alert(world) and {}),
    Case(f"GET {A}/{{alert_id}}", "reader", alert),
    Case(
        f"PATCH {A}/{{alert_id}}",
        "reader",
        lambda world: alert(world) | new_alert(world) | {"params": {"update_mask": "*"}},
    ),
    Case(f"DELETE {A}/{{alert_id}}", "reader", alert),
    Case(f"POST {L}", "reader", new_legacy_alert),
    Case(f"GET {L}", "stranger", lambda world: legacy_alert(world) and {}),
    Case(f"GET {L}/{{alert_id}}", "reader", legacy_alert),
    Case(f"PATCH {L}/{{alert_id}}", "reader", lambda world: legacy_alert(world) | renaming("alert")),
    Case(f"DELETE {L}/{{alert_id}}", "reader", legacy_alert),
]
