"""Every route, against no token, a stranger, a reader, a manager and an admin."""

from importlib import import_module
from itertools import product
from pkgutil import iter_modules

import pytest
from fastapi.routing import iter_route_contexts

import limno.workspace
from limno.api.app import create_app
from limno.runtime.services import Services
from limno.workspace.resource import contract_of, resource_class
from limno.workspace.session import Workspace
from tests.api import permissions
from tests.api.permissions import ROLES, World

CASES = [
    case
    for module in iter_modules(permissions.__path__)
    for case in import_module(f"{permissions.__name__}.{module.name}").CASES
]


@pytest.fixture(scope="module")
def world(server, tmp_path_factory):
    return World(server, tmp_path_factory.mktemp("world"))


def test_no_operation_tells_a_stranger_of_a_table_or_lets_them_change_it(world):
    """Every operation of every resource, later ones too, with the table's id or its schema's wherever text goes."""
    world.lake.health.enable(world.schema)
    before = world.lake.monitors.get(world.table).settings, world.lake.tables.get(world.table)
    operations = [
        (name, method, contract)
        for _, name, _ in iter_modules(limno.workspace.__path__)
        for method in dir(resource_class(name))
        if (contract := contract_of(resource_class(name), method))
    ]
    assert len(operations) > 50
    for (name, method, contract), target in product(operations, (world.table_id, world.schema_id, None)):
        arguments = {key: target for key, kind in contract.hints.items() if kind in (str, str | None) and target}
        arguments.pop("return", None)
        path = f"/api/limno/v1/{name}/{method}"
        reply = world.server.request("POST", path, arguments, token=world.tokens["stranger"])
        assert reply.status_code < 500, (path, reply.text)
        assert f"{world.catalog}.sales" not in reply.text, path
    assert before == (world.lake.monitors.get(world.table).settings, world.lake.tables.get(world.table))


def test_no_route_is_left_out():
    app = create_app(Services(Workspace()))
    routes = {
        f"{method} {route.path_format}"
        for route in iter_route_contexts(app.routes)
        for method in route.methods or ["GET"]  # a mounted folder has none
    }
    assert routes == {case.route for case in CASES}, "each route needs a case in tests/api/permissions/"


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.route)
def test_a_route_takes_its_least_role_and_refuses_those_below(world, case):
    method, path = case.route.split()
    for role in ROLES:
        world.role = role
        given = case.prepare(world)
        options = {name: given[name] for name in ("json", "params", "content", "headers") if name in given}
        reply = world.server.request(method, path.format(**given), token=world.tokens[role], **options)
        if ROLES.index(role) >= ROLES.index(case.least):
            assert reply.is_success or reply.status_code == 303, (role, reply.text)
        elif role == "nobody":
            assert reply.status_code == 401 or "login" in reply.headers.get("location", ""), reply.text
        else:
            assert reply.status_code in (403, 404), (role, reply.text)
            assert "ENDPOINT_NOT_FOUND" not in reply.text
        if role in ("nobody", "stranger") and "secret_orders" not in str(given):
            assert "secret_orders" not in reply.text, role
