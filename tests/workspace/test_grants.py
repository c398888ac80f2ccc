import pytest

from limno.errors import InvalidInput, PermissionDenied
from limno.workspace.access import Privilege
from tests.workspace.fixtures import ORDERS, user_with

USE = ("USE_SCHEMA", "main.sales")


def may(session, privilege):
    try:
        return bool(session.access().get(ORDERS, None, privilege))
    except PermissionDenied:
        return False


@pytest.mark.parametrize(
    ("grants", "selects", "manages"),
    [
        ([], False, False),
        ([("SELECT", ORDERS)], False, False),
        ([USE], False, False),
        ([USE, ("SELECT", ORDERS)], True, False),
        ([USE, ("select", "main.sales")], True, False),
        ([("USE SCHEMA,SELECT", "main")], True, False),
        ([("ALL_PRIVILEGES", "main")], True, False),
        ([("BROWSE", "main")], False, False),
        ([("MANAGE", "main.sales")], False, False),
        ([USE, ("MANAGE", "main.sales")], False, True),
        ([("MANAGE", "main")], False, True),
    ],
)
def test_privileges_reach_down_and_need_use(lake, orders, grants, selects, manages):
    ana = user_with(lake, "ana", *grants)
    assert (may(ana, Privilege.SELECT), may(ana, Privilege.MANAGE)) == (selects, manages)
    lake.grants.revoke("USE_CATALOG", "main", "account users")
    assert may(ana, Privilege.SELECT) == (grants == [("ALL_PRIVILEGES", "main")])
    assert not may(ana, Privilege.MANAGE)


def test_groups_and_owners_hold_privileges(lake, orders, workspace):
    ana = user_with(lake, "ana", USE)
    lake.groups.create("team", ["ana"])
    lake.grants.set_owner(ORDERS, "team")
    assert may(workspace.acting_as(ana.principal.id), Privilege.MANAGE)
    lake.groups.update("team", remove=["ana"])
    assert not may(workspace.acting_as(ana.principal.id), Privilege.SELECT)


def test_a_stranger_cannot_tell_what_exists(lake, orders):
    ana, refusals = user_with(lake, "ana"), set()
    for name in (ORDERS, "main.sales.ordres"):
        with pytest.raises(PermissionDenied) as caught:
            ana.tables.get(name)
        refusals.add(str(caught.value))
    assert len(refusals) == 1
    with pytest.raises(PermissionDenied) as caught:
        ana.tables.get(lake.tables.get(ORDERS).id)
    assert "sales" not in str(caught.value)
    assert ana.tables.list() == ana.schemas.list() == []
    with pytest.raises(InvalidInput, match="Tables: none"):
        user_with(lake, "bo", USE).tables.get("main.sales.ordres")


def test_only_admins_name_locations(lake, orders):
    ana = user_with(lake, "ana", ("ALL_PRIVILEGES,MANAGE", "main"))
    for action in (
        lambda: ana.tables.add("main.sales.copy", orders),
        lambda: ana.tables.update(ORDERS, storage_options={"endpoint": "x"}),
        lambda: ana.schemas.add("main.mine", orders.parent),
        lambda: ana.schemas.update("main.sales", storage=orders.parent),
    ):
        with pytest.raises(PermissionDenied, match="Only admins"):
            action()


def test_managers_grant_and_others_see_only_their_own(lake, orders):
    ana, bo = user_with(lake, "ana", USE, ("MANAGE", ORDERS)), user_with(lake, "bo", ("USE_SCHEMA,MODIFY", "main"))
    ana.grants.grant("SELECT", ORDERS, "bo")
    assert [(grant.principal, grant.privilege) for grant in ana.grants.list(ORDERS)] == [
        ("ana", "MANAGE"),
        ("bo", "SELECT"),
    ]
    effective = [(grant.privilege, grant.on) for grant in bo.grants.list(ORDERS, inherited=True)]
    assert effective == [("MODIFY", "main"), ("SELECT", ORDERS)]
    with pytest.raises(PermissionDenied):
        bo.grants.grant("MANAGE", ORDERS, "bo")
    with pytest.raises(InvalidInput, match="not a privilege on a table"):
        ana.grants.grant("USE_CATALOG", ORDERS, "ana")
