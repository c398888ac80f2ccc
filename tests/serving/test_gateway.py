"""Requests through a real server to model servers on loopback."""

import json
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import httpx
import pyarrow as pa
import pytest
from databricks.sdk import errors
from databricks.sdk.service.serving import EndpointStateReady
from deltalake import DeltaTable
from scipy.stats import binomtest

from limno.runtime.gateway.forwarding import MAX_BODY_BYTES
from limno.spec.traffic import total
from limno.workspace.payload_logs import ship_all, spool_folder
from tests.server import Server, eventually, unique
from tests.serving.model_server import ModelServer, dead_url


def ask(server, endpoint, x=1, token=..., **params):
    body = {"dataframe_records": [{"x": x}], "params": params}
    return server.request("POST", f"/serving-endpoints/{endpoint.name}/invocations", body, token=token)


def logged(server, endpoint, at_least):
    def look():
        ship_all(server.workspace)
        rows = pa.table(DeltaTable(server.lake.tables.get(endpoint.payload_table).location).scan())
        return rows.num_rows >= at_least and rows.to_pylist(maps_as_pydicts="strict")

    return eventually(look)


def counted(server, endpoint):
    server.request("GET", f"/api/2.0/serving-endpoints/{endpoint.name}/metrics").raise_for_status()
    return total(period.tally for period in server.lake.endpoints.totals(endpoint.name))


def test_the_sdk_gets_lists_queries_and_deletes(server, serve):
    endpoint, serving = serve(comment="Who will leave"), server.sdk().serving_endpoints
    got = serving.get(endpoint.name)
    assert (got.state.ready, got.description, got.creator) == (EndpointStateReady.READY, "Who will leave", "admin")
    assert [(route.served_entity_name, route.traffic_percentage) for route in got.config.traffic_config.routes] == [
        ("v1", 100)
    ]
    assert got.config.auto_capture_config.state.payload_table.name == f"{endpoint.name}_payload"
    assert got.id in [each.id for each in serving.list()]

    answer = serving.query(endpoint.name, dataframe_records=[{"x": 4}, {"x": "é"}], client_request_id="order-7")
    assert (answer.predictions, answer.served_model_name) == ([4, "é"], "v1")
    assert b"request_count_total{" in serving.export_metrics(endpoint.name).contents.read()

    serving.delete(endpoint.name)
    with pytest.raises(errors.NotFound):
        serving.get(endpoint.name)
    (row,) = logged(server, endpoint, 1)  # although the endpoint is gone
    assert (row["client_request_id"], row["requester"], row["status_code"]) == ("order-7", "admin", 200)
    assert json.loads(row["request"])["dataframe_records"] == [{"x": 4}, {"x": "é"}]
    assert json.loads(row["response"]) == {"predictions": [4, "é"]}
    assert row["request_metadata"]["model_version"] == row["served_entity_id"] == "v1"
    assert row["timestamp_ms"] == round(row["request_time"].timestamp() * 1000)
    assert row["date"] == row["request_time"].date()


def test_traffic_is_split_and_follows_an_update(server, serve, model):
    with ModelServer() as other:
        endpoint = serve({"v1": model.url, "v2": other.url}, traffic={"v1": 80, "v2": 20}, schema=None)
        served = Counter(ask(server, endpoint).headers["served-model-name"] for _ in range(300))
        assert served == {"v1": len(model.heard), "v2": len(other.heard)}
        assert binomtest(served["v2"], 300, 0.2).pvalue > 1e-7

        server.lake.endpoints.update(endpoint.name, traffic={"v2": 100})
        eventually(lambda: {ask(server, endpoint).headers["served-model-name"] for _ in range(20)} == {"v2"})
        server.lake.endpoints.delete(endpoint.name)


def test_querying_takes_its_privilege_and_stops_when_that_is_revoked(server, serve, model):
    endpoint, token = serve(), server.user(user := unique("caller"))
    assert ask(server, endpoint, token=None).status_code == 401
    assert ask(server, endpoint, token=token).status_code == 404
    server.lake.endpoints.grant(endpoint.name, "CAN_VIEW", user)
    assert ask(server, endpoint, token=token).status_code == 403
    assert model.heard == []
    assert counted(server, endpoint).requests == 0

    server.lake.endpoints.grant(endpoint.name, "CAN_QUERY", user)
    assert ask(server, endpoint, token=token).status_code == 200
    server.lake.endpoints.revoke(endpoint.name, user)
    eventually(lambda: ask(server, endpoint, token=token).status_code == 404)


def test_the_model_gets_the_body_alone(server, serve, model):
    path, body = f"/serving-endpoints/{serve().name.upper()}/invocations", b'{"inputs":  [NaN] }'
    as_curl_sends = {"Content-Type": "application/x-www-form-urlencoded", "Cookie": "session=1"}
    replies = [server.request("POST", path, content=body, headers=as_curl_sends) for _ in range(2)]
    headers, heard = model.heard[-1]
    assert (heard, headers["Content-Type"]) == (body, "application/json")
    assert not {"authorization", "cookie"} & {name.lower() for name in headers}
    assert "set-cookie" not in replies[0].headers


def test_failures_are_answered_logged_and_counted(server, serve, model):
    endpoint = serve()
    path = f"/serving-endpoints/{endpoint.name}/invocations"
    replies = [
        ask(server, endpoint, status=500),
        ask(server, endpoint, status=307),
        ask(server, endpoint, hang_up=True),
        ask(server, endpoint, padding=MAX_BODY_BYTES),
        server.request("POST", path, content=b"\xff\x00 not JSON"),
        server.request("POST", path, content=b" " * (MAX_BODY_BYTES + 1)),
    ]
    assert [reply.status_code for reply in replies] == [500, 502, 502, 502, 400, 413]
    assert replies[4].json()["message"] == "Not JSON."
    rows = {row["databricks_request_id"]: row for row in logged(server, endpoint, 6)}
    assert [rows[reply.headers["x-request-id"]]["status_code"] for reply in replies] == [500, 502, 502, 502, 400, 413]
    tally = counted(server, endpoint)
    assert (tally.requests, tally.errors_4xx, tally.errors_5xx) == (6, 2, 4)


def test_a_dead_model_gives_502_without_its_address(server, serve):
    with dead_url() as url:
        reply = ask(server, endpoint := serve({"v1": url}, timeout="10m"))
        server.lake.endpoints.delete(endpoint.name)
    assert (reply.status_code, reply.json()["error_code"]) == (502, "BAD_GATEWAY")
    assert url.rpartition(":")[2] not in reply.text


def test_a_slow_model_gives_504_and_holds_up_no_other(server, serve, model):
    slow, quick = serve(timeout="1s", schema=None), serve(concurrency=2, schema=None)
    assert ask(server, slow, hang=True).status_code == 504
    with ThreadPoolExecutor(3) as pool:
        waiting = [pool.submit(ask, server, quick, hang=True) for _ in range(3)]
        eventually(lambda: len(model.heard) >= 3)
        assert ask(server, serve(schema=None)).status_code == 200
        assert len(model.heard) == 4  # the third of those waits its turn
        model.release.set()
    assert [each.result().status_code for each in waiting] == [200] * 3
    assert counted(server, quick).concurrency >= 2


def test_storage_that_is_down_fails_no_prediction_and_loses_none(server, serve):
    endpoint = serve()
    folder = Path(server.lake.tables.get(endpoint.payload_table).location)
    away = folder.rename(folder.with_name(f"{folder.name}-away"))
    assert [ask(server, endpoint, x).json()["predictions"] for x in range(5)] == [[x] for x in range(5)]
    eventually(lambda: (ship_all(server.workspace), server.lake.endpoints.get(endpoint.name).failure)[1])
    away.rename(folder)
    assert len(logged(server, endpoint, 5)) == 5
    eventually(lambda: not server.lake.endpoints.get(endpoint.name).failure)


def test_a_spool_that_cannot_be_written_fails_no_prediction_and_is_counted(server, serve):
    endpoint = serve()
    blocked = spool_folder(server.workspace, server.lake.tables.get(endpoint.payload_table).id)
    blocked.parent.mkdir(exist_ok=True)
    blocked.touch()
    assert ask(server, endpoint).status_code == 200
    assert counted(server, endpoint).unlogged == 1
    blocked.unlink()
    later = ask(server, endpoint).headers["x-request-id"]
    assert [row["databricks_request_id"] for row in logged(server, endpoint, 1)] == [later]


def test_every_answered_request_is_in_the_table_once_after_kill_9(tmp_path, model):
    answered, stop = [], threading.Event()

    def keep_asking():
        with suppress(httpx.TransportError, RuntimeError):
            while not stop.is_set():
                answered.append(ask(own, endpoint).raise_for_status().headers["x-request-id"])
                time.sleep(0.01)

    with Server(tmp_path / "limno") as own:
        endpoint = own.lake.endpoints.create("killed", {"v1": model.url}, monitor=False)
        with ThreadPoolExecutor(4) as pool:
            callers = [pool.submit(keep_asking) for _ in range(4)]
            try:
                logged(own, endpoint, 50)  # so some are in the table, and some only in the spool
            finally:
                own.process.kill()
                stop.set()
        assert [caller.result() for caller in callers] == [None] * 4
        times = Counter(row["databricks_request_id"] for row in logged(own, endpoint, len(answered)))
    assert set(answered) <= set(times)
    assert set(times.values()) == {1}
