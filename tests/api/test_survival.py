"""A server of its own, through runaway queries, failures, a kill and a stop."""

import socket
from concurrent.futures import ThreadPoolExecutor
from email import message_from_bytes, policy

import pytest
from aiosmtpd.controller import Controller
from databricks.sdk.service.sql import StatementState

from limno.errors import LimitExceeded
from limno.runtime.queries import MAX_RUNNING_EACH
from limno.runtime.worker import sole_writer
from limno.wire.client import RemoteLake
from tests.api.walkthrough import rows
from tests.server import Server, eventually, unique
from tests.workspace.fixtures import write_orders

ENDLESS = "SELECT max(a.id * b.id % 7) FROM range(1000000) a, range(1000000) b"


class Inbox(dict):
    async def handle_DATA(self, _, __, envelope):  # noqa: N802
        message = message_from_bytes(envelope.content, policy=policy.default)
        for address in envelope.rcpt_tos:
            self[address] = f"{message['Subject']}\n{message.get_body(['plain']).get_content()}"
        return "250 OK"


@pytest.fixture(scope="module")
def inbox():
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    controller = Controller(Inbox(), "127.0.0.1", port, server_hostname="localhost", ready_timeout=60)
    controller.start()
    yield controller
    controller.stop()


@pytest.fixture(scope="module")
def own(tmp_path_factory, inbox):
    smtp = {"smtp_host": "127.0.0.1", "smtp_port": inbox.port, "smtp_security": "none"}
    with Server(tmp_path_factory.mktemp("own") / "limno", sql_timeout="2s", **smtp) as running:
        yield running


@pytest.fixture
def table(own, tmp_path):
    return own.lake.tables.add(f"main.default.{unique('orders')}", write_orders(tmp_path / "orders")).full_name


def has_ended(own, table, trigger):
    return any(each.trigger == trigger and each.state == "SUCCESS" for each in own.lake.refreshes.list(table))


def test_the_server_runs_schedules_and_follows_commits(own, table, tmp_path):
    own.lake.monitors.create(table, time="ts", schedule="* * * * * ?")
    eventually(lambda: has_ended(own, table, "SCHEDULE"))
    own.lake.monitors.update(table, schedule=None, refresh_on_commit=True)
    eventually(lambda: own.lake.refreshes.wait(table).is_finished)
    write_orders(tmp_path / "orders")
    eventually(lambda: own.lake.monitors.get(table).source_version == 1)


def test_runaway_queries_are_stopped_while_other_requests_go_on(own):
    w, other = own.sdk(), own.sdk(own.user(unique("other")))
    statements = w.statement_execution
    sent = [statements.execute_statement(ENDLESS, "any", wait_timeout="0s") for _ in range(MAX_RUNNING_EACH + 1)]

    def state(each):
        return statements.get_statement(each.statement_id).status.state

    eventually(lambda: state(sent[-2]) == StatementState.RUNNING)
    assert state(sent[-1]) == StatementState.PENDING
    for each in sent[1:]:
        statements.cancel_execution(each.statement_id)
        assert state(each) == StatementState.CANCELED
    assert rows(other, "SELECT 1") == [["1"]]
    eventually(lambda: state(sent[0]) == StatementState.FAILED)

    with ThreadPoolExecutor(1) as pool:
        query = pool.submit(RemoteLake(own.url, own.token).sql, ENDLESS)
        eventually(lambda: "limno_queries_unfinished 1" in own.request("GET", "/metrics").text)
        assert isinstance(query.exception(), LimitExceeded)


def test_a_failure_or_a_time_out_is_emailed(own, table, inbox):
    view, owner = f"{table}_numbers", own.lake.users.update("admin", email="owner@example.com")
    own.lake.views.create(view, f"SELECT int(region) AS number FROM {table}")
    own.lake.monitors.create(view, notify=[owner.email, "outsider@example.com"])
    eventually(lambda: {owner.email, "outsider@example.com"} <= set(inbox.handler))
    assert f"The refresh of {view} failed" in inbox.handler["outsider@example.com"]
    assert "'us'" in inbox.handler[owner.email]
    assert "'us'" not in inbox.handler["outsider@example.com"]

    monitor = own.lake.monitors.create(table, time="ts")
    own.lake.refreshes.wait(table)
    own.lake.monitors.update(table, timeout="1s", notify=["oncall@example.com"])
    with sole_writer(own.workspace, monitor):
        own.lake.refreshes.start(table)
        assert "timed out after 1s" in eventually(lambda: inbox.handler.get("oncall@example.com"))


def test_stopping_or_killing_the_server_mid_refresh_loses_nothing(own, table, tmp_path):
    lake, monitor = own.lake, own.lake.monitors.create(table, time="ts")
    lake.refreshes.wait(table)
    write_orders(tmp_path / "orders", days_ago=[4, 1])

    with sole_writer(own.workspace, monitor):  # holds the refresh in its worker for as long as the test needs
        refresh = lake.refreshes.start(table)
        for kill in (False, True):
            eventually(lambda: lake.refreshes.get(table, refresh.id).state == "RUNNING")
            assert own.stop(kill) == (-9 if kill else 0)
            assert not lake.scheduler.is_running()
            own.start()

    ended = lake.refreshes.wait(table, refresh.id)
    assert (ended.state, ended.attempts) == ("SUCCESS", 2)  # the orderly stop cost it no attempt
    counts = f"SELECT count FROM {monitor.profile_table} WHERE column_name = 'amount' ORDER BY window.start"
    assert lake.sql(counts)["count"].to_pylist() == [4, 4, 4, 8]
