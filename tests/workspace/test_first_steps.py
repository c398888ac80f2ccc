"""What people try first, and what they are told when it cannot work."""

import pytest

from limno.errors import InvalidInput, NotFound, PermissionDenied
from tests.workspace.fixtures import ORDERS, user_with


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (("monitor", "create", "data/orders"), "`limno table add NAME FOLDER`"),
        (("table", "add", ORDERS, "orders.csv"), "`limno profile` reads CSV"),
        (("profile", "orders.csv", "--slice", "net amount > 5"), "in backticks: `net amount`"),
        (("sql", "SELECT * FROM orders"), "Write its full name"),
    ],
)
def test_a_likely_mistake_names_the_way_on(cli, tmp_path, monkeypatch, arguments, advice):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "orders.csv").write_text("id,net amount\n1,2.5\n")
    assert advice in cli(*arguments).err


def test_health_results_can_be_queried_before_any_scan(lake):
    results = user_with(lake, "ann").sql("SELECT status FROM system.data_quality_monitoring.table_results")
    assert (results.column_names, results.num_rows) == (["status"], 0)


def test_a_table_can_be_named_by_a_parameter(lake, orders):
    query = "SELECT count(o.amount) AS n FROM IDENTIFIER(:schema || '.`Orders`') o"
    assert lake.sql(query, {"schema": "main.sales"}).to_pylist() == [{"n": 12}]
    with pytest.raises(PermissionDenied):
        user_with(lake, "ann").sql(query, {"schema": "main.sales"})
    with pytest.raises(NotFound):
        lake.sql(query, {"schema": "main.none"})
    for name in (f"{ORDERS} WHERE true", "(SELECT 1)", "a.b.c.d", "", None, 5):
        with pytest.raises(InvalidInput):
            lake.sql("SELECT * FROM IDENTIFIER(:name)", {"name": name})


def test_naming_an_address_says_when_no_mail_can_be_sent(cli, lake, monkeypatch):
    alert = {"query": "SELECT 1 AS n", "column": "n", "operator": ">", "threshold": 5, "notify": ["ann@example.com"]}
    assert ["No mail server" in each for each in lake.alerts.preview(**alert).warnings] == [True]
    assert "No mail server" in cli("incident", "route", "main", "--notify", "ann@example.com").err
    monkeypatch.setenv("LIMNO_SMTP_HOST", "127.0.0.1")
    assert lake.alerts.preview(**alert).warnings == ()
