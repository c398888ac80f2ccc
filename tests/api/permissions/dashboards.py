from tests.api.permissions import Case
from tests.api.permissions.web import form

ONE = "/dashboards/{dashboard_id}"
CHART = ONE + "/charts/{key}"


def of_table(**fields):
    return lambda world: (
        {"dashboard_id": world.lake.dashboards.get(world.table).id} | (form(**fields) if fields else {})
    )


def with_chart(**fields):
    def prepare(world):
        keys = list(world.lake.dashboards.get(world.table).layout.charts)
        key = keys[0] if keys else world.lake.dashboards.add_chart(world.table, "One", "SELECT 1, 2")
        return of_table(**fields)(world) | {"key": key}

    return prepare


def shared_with_manager(world):
    return of_table(name=world.users["manager"])(world)


def spare(world):
    return {"dashboard_id": world.lake.dashboards.get(world.new_table(monitored=True).full_name).id}


CASES = [
    Case("GET /charts/{name}", "nobody", lambda world: {"name": "charts.css"}),
    Case("GET /dashboards", "stranger"),
    Case(f"GET {ONE}", "reader", of_table()),
    Case(f"POST {ONE}/arrange", "manager", of_table(hide="overview.rows")),
    Case(f"POST {ONE}/reset", "manager", of_table()),
    Case(f"GET {CHART}", "reader", with_chart()),
    Case(f"GET {CHART}/result", "reader", with_chart()),
    Case(f"POST {CHART}", "manager", with_chart(title="Two", query="SELECT 2, 3", kind="bar")),
    Case(f"POST {CHART}/remove", "manager", with_chart()),
    Case(f"GET {ONE}/sharing", "manager", of_table()),
    Case(f"POST {ONE}/sharing", "manager", shared_with_manager),
    Case(f"POST {ONE}/sharing/remove", "manager", shared_with_manager),
    Case(f"POST {ONE}/delete", "manager", spare),
]
