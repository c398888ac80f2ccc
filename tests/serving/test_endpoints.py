"""Creating, changing and sharing endpoints."""

import json

import pytest

from limno.errors import InvalidState, NotFound, PermissionDenied
from tests.workspace.fixtures import user_with


def shares(cli):
    (endpoint,) = json.loads(cli("endpoint", "show", "churn", "--format", "json").out)
    return {model["name"]: model["traffic"] for model in endpoint["models"]}


def test_a_rollout_by_command(cli, lake, model):
    assert cli("endpoint", "create", "Churn", "--model", f"{model.url}/invocations").code == 0
    assert (shares(cli), lake.endpoints.get("churn").models[0].url) == ({"v1": 100}, model.url)
    both = ("--model", f"v1={model.url}", "--model", f"v2={model.url}")
    assert (cli("endpoint", "update", "churn", *both).code, shares(cli)) == (0, {"v1": 100, "v2": 0})
    cli("endpoint", "update", "churn", "--traffic", "v1=90%", "--traffic", "v2=10")
    assert "90% to v1, 10% to v2" in cli("endpoint", "list").out
    assert (cli("endpoint", "update", "churn", *both[2:]).code, shares(cli)) == (0, {"v2": 100})
    assert "models.v2.url" in cli("endpoint", "show", "churn").out
    assert lake.endpoints.get("churn").version == 4


def test_tables_outlive_their_endpoint_and_are_taken_up_again(lake, model):
    urls = dict.fromkeys(("a", "b", "c"), model.url)
    assert [each.traffic for each in lake.endpoints.create("my-model", urls).models] == [34, 33, 33]
    tables = lake.tables.list("main.serving")
    assert [table.name for table in tables] == ["my_model_malformed", "my_model_payload", "my_model_unpacked"]
    with pytest.raises(InvalidState, match="endpoint"):
        lake.tables.remove(tables[1].id)
    lake.endpoints.delete("my-model")
    lake.endpoints.create("my-model", urls)
    assert lake.tables.list("main.serving") == tables


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ("a/b --model URL", "not a valid name"),
        ("churn --model v1=localhost:5001", "URL reads like"),
        ("churn --model v1=file:///model", "URL reads like"),
        ("churn --model v1=http://ann:secret@127.0.0.1", "no password"),
        ("churn --model v1=URL --model v1=URL", "same version"),
        ("churn --model v1=URL --traffic v1=90", "add up to 100"),
        ("churn --model v1=URL --traffic v2=100", "no model 'v2'"),
        ("churn --model URL --traffic v1=most", "valid integer"),
        ("churn --model URL --timeout 1h", "1s to 10m"),
        ("churn --model URL --label y", "needs problem"),
        ("churn --model URL --problem regression --label y --labels main.ml.y", "label_key"),
        ("churn --model URL --baseline main.ml.missing", "does not exist"),
        ("churn --model URL --column-type x=number", "not a type"),
        ("churn --model URL --no-log --slice region", "nothing to monitor"),
        ("churn --model URL --no-monitor --slice region", "no use for"),
        ("churn --model URL --schema system.serving", "Limno's own"),
    ],
)
def test_bad_options_are_refused_and_leave_nothing(cli, lake, model, options, complaint):
    outcome = cli("endpoint", "create", *options.replace("URL", model.url).split())
    assert (outcome.code, complaint in outcome.err) == (2, True), outcome.err
    assert lake.endpoints.list() == lake.tables.list() == []


def test_only_admins_name_or_see_model_servers(cli, lake, model):
    lake.endpoints.create("churn", {"v1": model.url}, schema=None)
    ann = user_with(lake, "ann")
    with pytest.raises(NotFound):
        ann.endpoints.get("churn")
    assert (cli("endpoint", "grant", "churn", "can manage", "users").code, len(ann.endpoints.list())) == (0, 1)
    assert "CAN_MANAGE" in cli("endpoint", "grants", "churn").out
    assert ann.endpoints.update("churn", timeout="5s").models[0].url is None
    with pytest.raises(PermissionDenied, match="Only admins"):
        ann.endpoints.update("churn", models={"v1": model.url})
    with pytest.raises(PermissionDenied, match="Only admins"):
        ann.endpoints.create("other", {"v1": model.url})
    cli("endpoint", "revoke", "churn", "users")
    assert ann.endpoints.list() == []


def test_commands_work_through_a_server(cli, server, serve, monkeypatch):
    endpoint = serve()
    server.sdk().serving_endpoints.query(endpoint.name, dataframe_records=[{"x": 1}])
    server.sdk().serving_endpoints.export_metrics(endpoint.name).contents.read()
    monkeypatch.setenv("LIMNO_HOST", server.url)
    monkeypatch.setenv("LIMNO_TOKEN", server.token)
    (minute,) = json.loads(cli("endpoint", "metrics", endpoint.name, "--format", "json").out)
    assert (minute["requests"], minute["p50_ms"] > 0) == (1, True)
    assert endpoint.name in [each["name"] for each in json.loads(cli("endpoint", "list", "--format", "json").out)]
    assert "The server unpacks" in cli("unpack", endpoint.payload_table).err
