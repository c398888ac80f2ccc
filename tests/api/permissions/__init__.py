"""Who may call each route. Every module here has a list of `CASES`, and a route with no case fails the tests."""

from collections.abc import Callable
from dataclasses import dataclass, field

from tests.server import unique
from tests.workspace.fixtures import write_orders

ROLES = ("nobody", "stranger", "reader", "manager", "admin")


@dataclass
class Case:
    """`route` is "METHOD /path/{as}/{declared}". Roles from `least` up must succeed, and those below must be refused.

    `prepare(world)` runs before each role's call, with `world.role` set. It returns the path's parameters, and may add
    `json`, `params`, `content` or `headers` for the request. A stranger's reply never names the world's table.
    """

    route: str
    least: str
    prepare: Callable = field(default=lambda world: {})


class World:
    """A monitored table in a catalog of its own. The reader may select from it, and the manager manage it all."""

    def __init__(self, server, folder):
        self.server, self.lake, self.folder = server, server.lake, write_orders(folder / "orders")
        self.catalog = unique("world")
        self.schema, self.table = f"{self.catalog}.sales", f"{self.catalog}.sales.secret_orders"
        self.table_id = self.lake.tables.add(self.table, self.folder).id
        self.schema_id = self.lake.schemas.get(self.schema).id
        self.lake.monitors.create(self.table, time="ts")
        self.users = {role: f"{role}@{self.catalog}.example" for role in ROLES[1:-1]}
        reading = ("USE_CATALOG,USE_SCHEMA,SELECT", self.catalog)
        managing = ("MANAGE,MODIFY,CREATE_SCHEMA,CREATE_TABLE", self.catalog)
        self.tokens = {
            "nobody": None,
            "stranger": server.user(self.users["stranger"]),
            "reader": server.user(self.users["reader"], reading),
            "manager": server.user(self.users["manager"], reading, managing),
            "admin": server.token,
        }
        self.role = "admin"

    def new_table(self, monitored=False):
        """Another table over the same files, for a call that uses one up."""
        table = self.lake.tables.add(f"{self.schema}.{unique('table')}", self.folder)
        if monitored:
            self.lake.monitors.create(table.id)
        return table

    def new_schema(self):
        return self.lake.schemas.add(f"{self.catalog}.{unique('schema')}")
