from tests.api.permissions import Case
from tests.api.permissions.web import form
from tests.server import unique

ALERT = {"query": "SELECT 1 AS n", "column": "n", "operator": ">", "threshold": 5}


def alert_form(**more):
    return form(name=unique("alert"), frequency="hourly", minute=0, paused="on", **ALERT, **more)


def alert(world):
    return {"key": world.lake.alerts.create(unique("alert"), **ALERT).id} | alert_form(action="delete")


def querying(world):
    return form(query=f"SELECT * FROM {world.table}")


def rule(world):
    scope = world.new_table().id
    world.lake.routes.set(scope, ["oncall@example.com"])
    return form(scope=scope, emails="oncall@example.com")


def destination(world):
    """A webhook on the test's own server, which takes any message that comes with a token."""
    address = f"{world.server.url}/api/limno/v1/users/me"
    settings = {"url": address, "headers": {"Authorization": f"Bearer {world.server.token}"}, "body": "{}"}
    return {"key": world.lake.destinations.create(unique("hook"), type="webhook", **settings).id} | form(
        name=unique("hook")
    )


CASES = [
    *(Case(f"GET /{page}", "stranger") for page in ("sql", "alerts", "alerts/new", "rules", "destinations")),
    Case("POST /sql", "stranger", lambda world: form(name=unique("query"), query="SELECT 1")),
    Case("POST /sql/run", "reader", querying),
    Case("POST /sql/csv", "reader", querying),
    Case(
        "POST /queries/{key}/delete",
        "admin",
        lambda world: {"key": world.lake.queries.create(unique("q"), query="SELECT 1").id},
    ),
    Case("POST /alerts/draft", "stranger"),
    Case("POST /alerts/new", "stranger", lambda world: alert_form()),
    *(Case(f"{method} /alerts/{{key}}{page}", "admin", alert) for method in ("GET", "POST") for page in ("", "/edit")),
    Case("POST /rules", "manager", rule),
    Case("POST /rules/delete", "manager", rule),
    Case("GET /destinations/new", "admin"),
    Case(
        "POST /destinations/new",
        "admin",
        lambda world: form(name=unique("mail"), type="email", addresses="a@example.com"),
    ),
    Case("GET /destinations/{key}", "admin", destination),
    *(Case(f"POST /destinations/{{key}}{action}", "admin", destination) for action in ("", "/test", "/delete")),
    Case("POST /deliveries/retry", "admin"),
]
