import json
import socket
import threading
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pkgutil import iter_modules

import pyarrow as pa
import pytest

import limno
from limno import lakehouse_monitoring as lm
from limno.errors import InvalidInput, LimnoError, NotFound, PermissionDenied, Unauthenticated
from limno.wire.codec import as_declared, decode, encode
from limno.wire.dispatch import dispatch
from limno.workspace.resource import contract_of, resource_class
from tests.workspace.fixtures import ORDERS, run_refreshes, user_with


@pytest.fixture
def remote(lake, orders, workspace, monkeypatch, tmp_path):
    """A connection to the least server that mounts `dispatch`, from a client with a home of its own."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            token = self.headers["Authorization"].removeprefix("Bearer ")
            body = self.rfile.read(int(self.headers["Content-Length"]))
            status, reply = dispatch(workspace, token, *self.path.split("/")[-2:], body)
            self.send_response(status)
            self.end_headers()
            self.wfile.write(reply)

        def log_message(self, *_):
            pass

    workspace.wake_workers = lambda: run_refreshes(workspace)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        monkeypatch.setenv("LIMNO_HOST", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("LIMNO_TOKEN", lake.tokens.create().secret)
        monkeypatch.setenv("LIMNO_HOME", str(tmp_path / "client"))
        yield limno.connect()
        server.shutdown()
    assert not (tmp_path / "client").exists()


def test_results_equal_the_local_ones(lake, remote):
    assert remote.tables.list("main.sales") == lake.tables.list("main.sales")
    monitor = remote.monitors.create(ORDERS, time="ts", schedule={"cron": "0 0 12 * * ?", "timezone": "PST"})
    assert monitor.settings.schedule.timezone == "PST"
    assert remote.refreshes.wait(ORDERS) == lake.refreshes.list(ORDERS)[0]
    assert remote.monitors.update(ORDERS, schedule=None) == lake.monitors.get(ORDERS)
    query = f"SELECT window, avg, :day AS day FROM {monitor.profile_table} ORDER BY window, column_name"
    assert remote.sql(query, {"day": date(2025, 3, 1)}) == lake.sql(query, {"day": date(2025, 3, 1)})


def test_commands_and_lm_act_on_the_server(lake, remote, cli, orders, monkeypatch):
    monkeypatch.chdir(orders.parent)
    assert cli("table", "add", "main.sales.copy", "orders").code == 0
    assert cli("monitor", "create", "main.sales.*", "--time", "ts").code == 0
    assert cli("refresh", ORDERS).code == 0
    assert [refresh.state for refresh in lm.list_refreshes(table_name=ORDERS)] == ["SUCCESS", "SUCCESS"]
    assert lake.tables.get("main.sales.copy").location == str(orders)


def test_errors_come_back_as_themselves(lake, remote):
    with pytest.raises(NotFound, match="Did you mean") as caught:
        remote.monitors.create(ORDERS, baseline="main.sales.ordres")
    assert (caught.value.code, caught.value.field) == ("TABLE_DOES_NOT_EXIST", "baseline")
    with pytest.raises(PermissionDenied):
        limno.connect(token=user_with(lake, "ana").tokens.create().secret).tables.get(ORDERS)
    with pytest.raises(Unauthenticated):
        limno.connect(token="wrong").users.me()


def test_a_server_that_is_down_is_named(remote):
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))  # bound but not listening
        with pytest.raises(LimnoError, match="limno serve"):
            limno.connect(f"http://127.0.0.1:{ours.getsockname()[1]}").users.me()


@pytest.mark.parametrize(
    ("resource", "operation", "body", "status"),
    [
        ("schemas", "ensure", b'{"name": "a.b"}', 404),
        ("refreshes", "wait", b"{}", 404),
        ("users", "__init__", b"{}", 404),
        ("session", "access", b"{}", 404),
        ("resource", "x", b"{}", 404),
        ("users", "get", b"[]", 400),
        ("users", "get", b"\xff", 400),
        ("users", "get", b"[" * 100_000, 400),
        ("users", "get", b'{"name": {"$": ["pickle", ""]}}', 400),
        ("users", "get", b'{"name": "admin", "self": 1}', 400),
        ("users", "create", b'{"name": "a", "email": "\\ud800@b"}', 400),
        ("tokens", "revoke", b'{"token_id": "\\ud800"}', 400),
        ("tokens", "revoke", b'{"token_id": "\\u0000"}', 400),
        ("users", "get", b'{"name": "admin"}', 200),
    ],
    ids=lambda value: str(value)[:30],
)
def test_only_operations_with_valid_arguments_are_called(lake, workspace, resource, operation, body, status):
    reply = dispatch(workspace, lake.tokens.create().secret, resource, operation, body)
    assert reply.status == status
    assert ("result" if status == 200 else "error_code") in json.loads(reply.body)


def test_every_operation_is_fully_annotated_and_wants_a_token(workspace):
    operations = [
        (module.name, name, contract)
        for module in iter_modules(limno.workspace.__path__)
        for name in dir(resource_class(module.name))
        if (contract := contract_of(resource_class(module.name), name))
    ]
    assert len(operations) > 40
    for resource, name, contract in operations:
        assert "return" in contract.hints
        assert dispatch(workspace, None, resource, name, b"{}").status == 401


def test_values_keep_their_types():
    values = [datetime.now(UTC), date(2025, 3, 1), timedelta(1), Decimal("0.10"), b"\0", float("inf"), {"$": 1}, {2: 3}]
    assert decode(encode(values)) == values
    table = pa.table({"x": [[1], None]})
    assert as_declared(decode(encode(table)), pa.Table) == table
    with pytest.raises(InvalidInput):
        as_declared(b"junk", pa.Table)
