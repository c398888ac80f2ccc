from datetime import date

import pyarrow as pa
import pytest
from deltalake import write_deltalake

from limno.errors import InvalidInput, NotFound, PermissionDenied
from limno.workspace.reads import query_reads, view_reads
from limno.workspace.system import system_table
from tests.workspace.fixtures import ORDERS, user_with

EU = "main.sales.eu"
USE = ("USE_SCHEMA", "main.sales")


def one(session, query, *parameters):
    return session.sql(query, *parameters).column(0).to_pylist()


@pytest.fixture
def ana(lake, orders):
    """Owns a view of some of the rows and columns of orders."""
    ana = user_with(lake, "ana", ("USE_SCHEMA,CREATE_TABLE", "main.sales"), ("SELECT", ORDERS))
    ana.views.create(EU, "SELECT amount, upper(region) AS place FROM orders WHERE region = 'eu'")
    return ana


@pytest.fixture
def bo(lake, ana):
    """May select from that view only."""
    return user_with(lake, "bo", USE, ("SELECT", EU))


def test_a_query_takes_parameters(lake, orders):
    query = f"SELECT sum(amount) FROM {ORDERS} WHERE region = :region AND ts > :since"
    assert one(lake, query, {"region": "eu", "since": date(2000, 1, 1)}) == [36]


def test_a_view_reads_with_its_owners_privileges_at_each_run(lake, ana, bo):
    assert one(bo, f"SELECT count(*) FROM {EU}") == [6]
    assert [column.name for column in bo.tables.columns(EU)] == ["amount", "place"]
    with pytest.raises(PermissionDenied, match="SELECT"):
        bo.sql(f"SELECT * FROM {EU} WHERE amount IN (SELECT amount FROM {ORDERS})")
    lake.grants.revoke("SELECT", ORDERS, "ana")
    for session in (ana, bo, lake):
        with pytest.raises(PermissionDenied, match=f"The view '{EU}' cannot be read"):
            session.sql(f"SELECT * FROM {EU}")


def test_nobody_borrows_privileges_through_a_view(lake, ana, bo):
    lake.grants.grant(["MANAGE", "CREATE_TABLE"], "main.sales", "bo")
    bo.views.create("main.sales.his", f"SELECT * FROM {EU}")
    for action in (
        lambda: bo.views.create("main.sales.all", f"SELECT * FROM {ORDERS}"),
        lambda: bo.views.update(EU, f"SELECT * FROM {ORDERS}"),
        lambda: bo.grants.set_owner("main.sales.his", "admin"),
    ):
        with pytest.raises(PermissionDenied):
            action()


def test_errors_tell_nothing_of_what_a_view_hides(lake, ana, bo, orders):
    with pytest.raises(InvalidInput, match="amount"):
        bo.sql(f"SELECT amonut FROM {EU}")
    ana.views.update(EU, "SELECT CAST(region AS INT) AS code FROM orders WHERE region = 'us'")
    with pytest.raises(InvalidInput, match=r"\bus\b"):
        ana.sql(f"SELECT * FROM {EU}")
    with pytest.raises(InvalidInput, match="behind the view") as caught:
        bo.sql(f"SELECT * FROM {EU}")
    assert "us'" not in str(caught.value)

    write_deltalake(orders, pa.table({"region_secret": ["x"]}), mode="overwrite", schema_mode="overwrite")
    with pytest.raises(InvalidInput, match="region_secret"):
        ana.sql(f"SELECT * FROM {EU}")
    for action in (lambda: bo.sql(f"SELECT * FROM {EU}"), lambda: bo.tables.columns(EU)):
        with pytest.raises(PermissionDenied) as caught:
            action()
        assert "secret" not in str(caught.value)


@pytest.mark.parametrize(
    ("query", "complaint"),
    [
        ("SELECT nothing FROM orders", "nothing"),
        ("SELECT amount, region AS Amount FROM orders", "(?i)amount"),
        ("SELECT * FROM orders WHERE region = :r", "no parameters"),
        ("SELECT * FROM on_top", "itself"),
        ("DROP TABLE orders", "(?i)query|select"),
    ],
)
def test_a_view_is_checked_when_saved(ana, query, complaint):
    ana.views.create("main.sales.on_top", "SELECT * FROM eu")
    with pytest.raises(InvalidInput, match=complaint):
        ana.views.update(EU, query)
    assert one(ana, "SELECT count(*) FROM main.sales.on_top") == [6]


def test_a_view_of_a_removed_table_names_it(lake, ana):
    lake.tables.remove(ORDERS)
    with pytest.raises(NotFound, match=ORDERS):
        ana.sql(f"SELECT * FROM {EU}")


def test_reads_are_recorded_through_views(lake, bo):
    store = lake.workspace.store
    bo.sql(f"SELECT * FROM {EU}")
    ids = {name: lake.tables.get(name).id for name in (EU, ORDERS)}
    assert [tuple(row) for row in store.rows(view_reads.select())] == [(ids[EU], ORDERS)]
    reads = store.rows(query_reads.select())
    assert {(row.table_id, row.principal_id) for row in reads} == {(id_, bo.principal.id) for id_ in ids.values()}
    assert len({row.query_id for row in reads}) == 1


def test_a_system_table_shows_each_caller_their_own_rows(lake, ana, bo):
    results = system_table(lake.workspace, "system.checks.results", visible_by="table_id")
    names = [EU, ORDERS]
    write_deltalake(results.location, pa.table({"table_id": [lake.tables.get(n).id for n in names], "name": names}))
    query = "SELECT name FROM system.checks.results ORDER BY name"
    assert (one(lake, query), one(bo, query), one(user_with(lake, "cy"), query)) == (names, [EU], [])
    with pytest.raises(InvalidInput, match="cannot be changed"):
        lake.tables.remove(results.full_name)
