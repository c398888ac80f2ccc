import re
from urllib.parse import urlencode

import httpx

from limno.spec.incidents import Signal
from limno.workspace.incident_tracking import Observation, observe
from limno.workspace.queue import refreshes
from limno.workspace.store import now
from tests.api.permissions import Case
from tests.server import unique


def form(**fields):
    return {"content": urlencode(fields, doseq=True), "headers": {"Content-Type": "application/x-www-form-urlencoded"}}


def from_login_page(world):
    """The login form as a browser sends it, with the cookie and the proof that its page gave."""
    page = httpx.get(f"{world.server.url}/login", trust_env=False, timeout=120)
    sent = form(csrf=re.search(r'name="csrf" content="(\w+)"', page.text)[1], token=world.tokens["stranger"])
    sent["headers"]["Cookie"] = page.headers["set-cookie"].partition(";")[0]
    return sent


def table(**fields):
    return lambda world: {"name": world.table_id} | form(**fields)


def schema(world):
    return {"name": world.schema_id}


def granting(world):
    fields = {"privileges": "SELECT", "privilege": "SELECT", "principal": world.users["reader"], "owner": "admin"}
    return {"name": world.new_table().id} | form(**fields)


def unfinished_refresh(world):
    """One that another machine seems to hold, so that no worker here ends it first."""
    name = world.new_table(monitored=True).id
    with world.lake.workspace.store.writing():
        refresh = world.lake.refreshes.start(name)
        world.lake.workspace.store.write(
            refreshes.update().filter_by(id=refresh.id).values(runner="1@elsewhere", heard_at=now())
        )
    return {"name": name, "number": refresh.id}


def incident(world):
    broken = world.new_table()
    signal = Signal(key="k", kind="test", label="broken", cause="test", message="It is broken.", severity="high")
    observe(world.lake.workspace.store, "test", [Observation(broken.full_name, broken.id, [signal])])
    return {"number": world.lake.incidents.list(broken.id)[0].id} | form(action="acknowledge")


def user(world):
    return {"name": world.lake.users.create(unique("user")).name} | form()


def group(world):
    return {"name": world.lake.groups.create(unique("group")).name} | form()


def named(prefix):
    return lambda world: form(name=unique(prefix))


PROFILE = {"type": "snapshot", "assets_dir": "/Shared"}

CASES = [
    Case("GET /static/{name}", "nobody", lambda world: {"name": "base.css"}),
    Case("GET /login", "nobody"),
    Case("POST /login", "nobody", from_login_page),
    Case("POST /logout", "nobody", from_login_page),
    *(Case(f"GET /{page}", "stranger") for page in ("", "catalog", "incidents", "users", "groups", "tokens")),
    Case("GET /tree", "stranger", lambda world: {"params": {"q": "orders"}}),
    Case("GET /incidents/{number}", "reader", incident),
    Case("GET /incidents/{number}/chart", "reader", incident),
    Case("POST /incidents/{number}", "manager", incident),
    Case("GET /add", "admin"),
    Case(
        "POST /add",
        "admin",
        lambda world: form(kind="table", name=f"{world.schema}.{unique('t')}", location=world.folder),
    ),
    Case("GET /catalog/{name}", "reader", schema),
    Case("GET /catalog/{name}/permissions", "reader", schema),
    *(
        Case(f"GET /tables/{{name}}{tab}", "reader", table())
        for tab in ("", "/history", "/lineage", "/permissions", "/quality", "/quality/charts", "/refreshes")
    ),
    *(Case(f"POST /permissions/{{name}}/{action}", "manager", granting) for action in ("grant", "revoke", "owner")),
    Case("POST /tables/{name}/quality", "manager", table(sensitivity="high")),
    Case("POST /health/{name}", "manager", lambda world: {"name": world.new_schema().id} | form(action="disable")),
    Case("GET /tables/{name}/profile", "manager", table()),
    Case("POST /tables/{name}/profile", "manager", lambda world: {"name": world.new_table().id} | form(**PROFILE)),
    Case("POST /tables/{name}/profile/delete", "manager", lambda world: {"name": world.new_table(monitored=True).id}),
    Case("POST /tables/{name}/refreshes", "manager", table()),
    Case("POST /tables/{name}/refreshes/{number}/cancel", "manager", unfinished_refresh),
    Case("POST /users", "admin", named("added")),
    Case("GET /users/{name}", "admin", user),
    Case("POST /users/{name}", "admin", user),
    Case("POST /users/{name}/delete", "admin", user),
    Case("POST /groups", "admin", named("added")),
    Case("GET /groups/{name}", "admin", group),
    Case("POST /groups/{name}", "admin", group),
    Case("POST /groups/{name}/delete", "admin", group),
    Case("POST /tokens", "stranger"),
    Case("POST /tokens", "admin", lambda world: form(user="admin")),
    Case("POST /tokens/{key}/revoke", "admin", lambda world: {"key": world.lake.tokens.create().id}),
]
