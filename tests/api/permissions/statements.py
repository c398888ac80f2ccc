from tests.api.permissions import Case

S = "/api/2.0/sql/statements"
W = "/api/2.0/sql/warehouses"


def selecting(world):
    return {"json": {"statement": f"SELECT * FROM {world.table}", "wait_timeout": "50s"}}


def sent(world, **options):
    """Readers and above ask after their own statement, and the others after the reader's."""
    token = world.tokens["reader" if world.role in ("nobody", "stranger") else world.role]
    return world.server.request("POST", S, selecting(world)["json"] | options, token=token).json()


def statement(world):
    return {"statement_id": sent(world)["statement_id"], "chunk_index": 0}


def link(world):
    (found,) = sent(world, disposition="EXTERNAL_LINKS")["result"]["external_links"]
    return {"secret": found["external_link"].rpartition("/")[2]}


CASES = [
    Case(f"POST {S}", "stranger", selecting),  # a stranger's ends as FAILED
    Case(f"POST {S}/", "stranger", selecting),
    Case(f"GET {S}/{{statement_id}}", "reader", statement),
    Case(f"POST {S}/{{statement_id}}/cancel", "reader", statement),
    Case(f"GET {S}/{{statement_id}}/result/chunks/{{chunk_index}}", "reader", statement),
    Case("GET /statement-results/{secret}", "nobody", link),
    Case(f"GET {W}", "stranger"),
    Case(f"GET {W}/{{warehouse_id}}", "stranger", lambda world: {"warehouse_id": "any"}),
    Case(f"POST {W}/{{warehouse_id}}/start", "stranger", lambda world: {"warehouse_id": "any"}),
]
