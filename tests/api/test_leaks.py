"""Someone who manages one schema cannot reach the data of another, by any way round."""

from datetime import UTC, datetime, timedelta

import pyarrow as pa
import pytest
from databricks.sdk import errors
from databricks.sdk.service import catalog as uc
from databricks.sdk.service.sql import StatementState
from deltalake import write_deltalake

from limno.errors import PermissionDenied
from limno.wire.client import RemoteLake
from tests.api.walkthrough import rows
from tests.health.tables import Feed
from tests.server import unique

SECRET = "hunter2"


@pytest.fixture
def vault(server, shop, tmp_path):
    write_deltalake(tmp_path / "vault", pa.table({"region": [SECRET, "eu"], "amount": [1.0, 2.0]}))
    return server.lake.tables.add(f"{shop.catalog}.hr.salaries", tmp_path / "vault")


@pytest.fixture
def token(server, shop, vault):
    grants = [("USE_CATALOG", shop.catalog), ("USE_SCHEMA,SELECT,MANAGE,CREATE_TABLE", shop.schema)]
    return server.user(unique("manager"), *grants)


def failure(client, statement):
    reply = client.statement_execution.execute_statement(statement, "any", wait_timeout="50s")
    assert (reply.status.state, reply.result) == (StatementState.FAILED, None)
    assert SECRET not in reply.status.error.message
    return reply.status.error.message


def test_not_by_sql_or_its_errors(server, shop, vault, token):
    client = server.sdk(token)
    there = failure(client, f"SELECT * FROM {vault.full_name}")
    assert there == failure(client, f"SELECT * FROM {shop.catalog}.hr.salary")
    failure(client, f"SELECT * FROM {shop.table} WHERE region IN (SELECT region FROM {vault.full_name})")
    failure(client, f"SELECT * FROM delta.`{vault.location}`")
    with pytest.raises(errors.PermissionDenied) as refusal:
        client.data_quality.get_monitor("table", vault.id)
    assert "salaries" not in str(refusal.value)


def test_not_by_views(server, shop, vault, token):
    client, remote, view = server.sdk(token), RemoteLake(server.url, token), f"{shop.schema}.european"
    with pytest.raises(PermissionDenied):
        remote.views.create(view, f"SELECT * FROM {vault.full_name}")

    server.lake.views.create(view, f"SELECT region FROM {vault.full_name} WHERE amount > 1")
    assert rows(client, f"SELECT * FROM {view}") == [["eu"]]
    with pytest.raises(PermissionDenied):
        remote.views.update(view, f"SELECT * FROM {vault.full_name}")

    server.lake.views.update(view, f"SELECT int(region) AS number FROM {vault.full_name}")
    assert "only its owner" in failure(client, f"SELECT * FROM {view}")
    server.lake.monitors.create(view)
    assert SECRET in server.lake.refreshes.wait(view).message
    told = [client.quality_monitors.get(view), client.quality_monitors.list_refreshes(view)]
    assert "The refresh failed" in str(told)
    assert SECRET not in str(told)


@pytest.mark.parametrize("owner", ["the manager", "an admin"])
def test_not_by_a_monitors_settings(server, shop, vault, token, owner):
    monitors = server.sdk(token).quality_monitors
    if owner == "an admin":
        server.lake.monitors.create(shop.table)

    def save(schema=shop.schema, **settings):
        if owner == "an admin":
            return monitors.update(shop.table, schema, snapshot=uc.MonitorSnapshot(), **settings)
        return monitors.create(shop.table, schema, "/", snapshot=uc.MonitorSnapshot(), **settings)

    for baseline in (vault.full_name, vault.location):
        with pytest.raises(errors.PermissionDenied):
            save(baseline_table_name=baseline)
    with pytest.raises(errors.PermissionDenied):
        save(f"{shop.catalog}.hr")
    peek = f"(SELECT max(region) FROM {vault.full_name})"
    for definition in (peek, f"max(read_text('{vault.location}'))", "max('{{ ''.__class__.__mro__ }}')"):
        metric = uc.MonitorMetric(
            "peek", definition, [":table"], "string", uc.MonitorMetricType("CUSTOM_METRIC_TYPE_AGGREGATE")
        )
        with pytest.raises(errors.InvalidParameterValue):
            save(custom_metrics=[metric])
    with pytest.raises(errors.InvalidParameterValue):
        save(slicing_exprs=[peek])
    assert save(slicing_exprs=["region"]).slicing_exprs == ["region"]


def test_not_by_another_users_statement(server, w, vault, token):
    sent = w.statement_execution.execute_statement(f"SELECT * FROM {vault.full_name}", "any", wait_timeout="50s")
    assert SECRET in str(sent.result)
    theirs = server.sdk(token).statement_execution
    for call in (
        theirs.get_statement,
        theirs.cancel_execution,
        lambda each: theirs.get_statement_result_chunk_n(each, 0),
    ):
        with pytest.raises(errors.NotFound):
            call(sent.statement_id)


def test_not_by_table_results(server, w, shop, vault, token, tmp_path):
    feed = Feed(tmp_path / "feed").write(datetime.now(UTC) - timedelta(hours=1), 5)
    server.lake.tables.add(f"{shop.schema}.feed", feed.folder)
    for schema in (shop.schema, f"{shop.catalog}.hr"):
        server.lake.health.enable(schema)
    statement = """SELECT DISTINCT table_name FROM system.data_quality_monitoring.table_results
        WHERE catalog_name = :name ORDER BY 1"""
    assert rows(w, statement, name=shop.catalog) == [["feed"], ["orders"], ["salaries"]]
    assert rows(server.sdk(token), statement, name=shop.catalog) == [["feed"], ["orders"]]
