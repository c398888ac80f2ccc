from tests.api.permissions import Case
from tests.server import unique

U = "/api/2.1/unity-catalog"
COMMENT = {"comment": "Noted."}


def the(name, attribute, **more):
    return lambda world: {name: getattr(world, attribute)} | more


def in_schema(world):
    return {"catalog_name": world.catalog, "schema_name": "sales"}


def managed_catalog(world):
    name = world.lake.catalogs.add(unique("catalog")).name
    world.lake.grants.grant("USE_CATALOG", name, world.users["reader"])
    world.lake.grants.grant("MANAGE", name, world.users["manager"])
    return {"name": name}


def new_table(world):
    return {"json": in_schema(world) | {"name": unique("table"), "storage_location": str(world.folder)}}


def on_table(world):
    return {"securable_type": "table", "full_name": world.table_id}


def granting(world):
    return on_table(world) | {"json": {"changes": [{"principal": world.users["reader"], "add": ["SELECT"]}]}}


def report_on_a_run(world):
    output = {"namespace": "unity", "name": world.table}
    job = {"job": {"namespace": world.catalog, "name": "load"}, "run": {"runId": unique("run")}, "outputs": [output]}
    return {"json": {"eventType": "COMPLETE", "eventTime": "2025-01-01T00:00:00Z"} | job}


CASES = [
    Case(f"GET {U}/catalogs", "stranger"),
    Case(f"POST {U}/catalogs", "admin", lambda world: {"json": {"name": unique("catalog")}}),
    Case(f"GET {U}/catalogs/{{name}}", "reader", the("name", "catalog")),
    Case(f"PATCH {U}/catalogs/{{name}}", "manager", the("name", "catalog", json=COMMENT)),
    Case(f"DELETE {U}/catalogs/{{name}}", "manager", managed_catalog),
    Case(f"GET {U}/schemas", "reader", lambda world: {"params": {"catalog_name": world.catalog}}),
    Case(f"POST {U}/schemas", "manager", lambda world: {"json": {"catalog_name": world.catalog, "name": unique("s")}}),
    Case(
        f"POST {U}/schemas",
        "admin",
        lambda world: {"json": {"catalog_name": world.catalog, "name": unique("s"), "storage_root": str(world.folder)}},
    ),
    Case(f"GET {U}/schemas/{{full_name}}", "reader", the("full_name", "schema")),
    Case(f"PATCH {U}/schemas/{{full_name}}", "manager", the("full_name", "schema", json=COMMENT)),
    Case(f"DELETE {U}/schemas/{{full_name}}", "manager", lambda world: {"full_name": world.new_schema().full_name}),
    Case(f"GET {U}/tables", "reader", lambda world: {"params": in_schema(world)}),
    Case(f"GET {U}/table-summaries", "reader", lambda world: {"params": {"catalog_name": world.catalog}}),
    Case(f"POST {U}/tables", "admin", new_table),
    Case(f"GET {U}/tables/{{full_name}}", "reader", the("full_name", "table_id")),
    Case(f"GET {U}/tables/{{full_name}}/exists", "reader", the("full_name", "table")),
    Case(f"PATCH {U}/tables/{{full_name}}", "manager", the("full_name", "table", json={"owner": "admins"})),
    Case(f"DELETE {U}/tables/{{full_name}}", "manager", lambda world: {"full_name": world.new_table().full_name}),
    *(
        Case(f"GET {U}/{listing}/{{securable_type}}/{{full_name}}", "reader", on_table)
        for listing in (
            "permissions",
            "privilege-assignments",
            "effective-permissions",
            "effective-privilege-assignments",
        )
    ),
    Case(f"PATCH {U}/permissions/{{securable_type}}/{{full_name}}", "manager", granting),
    Case("GET /api/2.0/preview/scim/v2/Me", "stranger"),
    Case("POST /api/v1/lineage", "manager", report_on_a_run),
    Case("POST /api/v1/lineage/batch", "manager", lambda world: {"json": [report_on_a_run(world)["json"]]}),
]
