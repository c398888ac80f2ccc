import json
import shutil

import pytest

from tests.workspace.fixtures import ORDERS, write_orders


@pytest.fixture
def run(cli):
    """Run a command that must succeed, and return what it printed."""

    def run(line, *more):
        outcome = cli(*line.split(), *more)
        assert outcome.code == 0, outcome.err
        return json.loads(outcome.out) if "json" in line else outcome.out

    return run


def test_from_a_folder_to_metrics(run, cli, tmp_path):
    for name in ("orders", "broken"):
        write_orders(tmp_path / name)
    run("schema add main.sales", tmp_path)
    first = run("monitor create main.sales.* --time ts --slice region --backfill all --format json")
    assert [(refresh["state"], refresh["windows"]) for refresh in first] == [("SUCCESS", 3)] * 2

    write_orders(tmp_path / "orders", [4])
    shutil.rmtree(tmp_path / "broken")
    outcome = cli("refresh", "main.sales.*")
    assert (outcome.code, outcome.out) == (1, "")
    assert "Error: main.sales.broken: There is no Delta table" in outcome.err
    query = "SELECT max(avg) AS a, 1 AS a FROM orders_profile_metrics WHERE column_name = :c AND slice_key IS NULL"
    assert run("sql --format json --schema sales --param c=amount", query) == [{"a": 10, "a_2": 1}]
    assert [refresh["state"] for refresh in run(f"monitor history {ORDERS} --format json")] == ["SUCCESS"] * 2
    assert "no Delta table" in run("monitor list")
    run("table remove main.sales.*")
    assert run("table list --format json") == []


def test_a_monitor_is_changed_a_setting_at_a_time(run, lake, orders, monkeypatch):
    monkeypatch.setattr("limno.wire.connect.start_worker", lambda *_: None)
    run(f"monitor create {ORDERS} --no-wait --time ts --slice region --timezone PST --schedule", "0 0 12 * * ?")
    run(f"monitor update {ORDERS} --pause --unset slice --refresh-on-commit")
    settings = run(f"monitor show {ORDERS} --format json")[0]["settings"]
    assert settings["schedule"] == {"cron": "0 0 12 * * ?", "timezone": "PST", "paused": True}
    assert (settings["time"], settings["slices"], settings["refresh_on_commit"]) == ("ts", [], True)
    run(f"monitor update {ORDERS} --resume --no-refresh-on-commit")
    settings = lake.monitors.get(ORDERS).settings
    assert (settings.schedule.paused, settings.refresh_on_commit) == (False, False)
    run(f"monitor cancel {ORDERS}")
    assert "CANCELED" in run(f"monitor history {ORDERS}")
    run(f"monitor delete {ORDERS}")
    assert lake.monitors.list() == []


def test_tables_and_views(run, tmp_path):
    run(f"table add {ORDERS} --type streaming-table", write_orders(tmp_path / "orders"))
    run("view create main.sales.big", "SELECT * FROM orders WHERE amount > 100")
    run("view update main.sales.big --owner admins", "SELECT amount FROM orders WHERE amount > 10")
    assert run("sql --format csv", "SELECT * FROM main.sales.big").split() == ["amount", "12.0"]
    assert run("table show main.sales.big --format json")[0]["columns"][0]["type"] == "double"
    assert [table["table_type"] for table in run("table list --format json")] == ["VIEW", "STREAMING_TABLE"]
    assert "admins" in run("view list")
    run("view delete main.sales.big")
    run("schema remove main.sales --force")


def test_users_tokens_and_grants(run, cli, workspace, orders):
    run("user create ana")
    run("group create analysts ana")
    run("grant use_schema,select main.sales analysts")
    token = run("token create ana").removesuffix("\n")
    assert workspace.sign_in(token).tables.exists(ORDERS)
    assert run(f"grants {ORDERS} ana --format json")[0]["on"] == "main.sales"
    assert "Still held: SELECT on main.sales (as analysts)" in cli("revoke", "SELECT", ORDERS, "ana").err
    run("token revoke", run("token list --format json")[0]["id"])
    run("user delete ana")
    assert run("group show analysts --format json")[0]["members"] == []


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        (f"refresh {ORDERS}", "limno monitor create"),
        ("refresh main.sales.*", "No monitored table matches"),
        ("table show orders", "main.sales.orders"),
        (f"monitor create {ORDERS} --pause", "--schedule"),
        (f"view show {ORDERS}", "not a view"),
        ("sql SELECT --param x", "NAME=VALUE"),
        (f"grant SELCT {ORDERS} users", "Did you mean 'SELECT'"),
    ],
)
def test_bad_input_exits_2_with_the_fix(cli, orders, line, complaint):
    outcome = cli(*line.split())
    assert (outcome.code, outcome.out) == (2, "")
    assert complaint in outcome.err
