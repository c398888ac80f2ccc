"""Who sees a dashboard, what a share does not give, and a dashboard's life beside its monitor's."""

import json

import pytest

from limno.dashboards.report_files import is_report
from limno.errors import InvalidInput, NotFound, PermissionDenied
from limno.web.dashboard_links import dashboard_link
from limno.workspace import dashboards_queries
from tests.dashboards.shop import chart, trace, view
from tests.workspace.fixtures import ORDERS, run_refreshes, user_with, write_orders

REACH = ("USE_CATALOG,USE_SCHEMA", "main")
PROFILE, DRIFT = f"{ORDERS}_profile_metrics", f"{ORDERS}_drift_metrics"
COUNTS = "SELECT window.start, count FROM orders_profile_metrics WHERE column_name = ':table' AND model_id = :model"


@pytest.fixture
def dashboard(lake, orders):
    return lake.dashboards.get(lake.monitors.create(ORDERS, time="ts").dashboard_id)


def sees(user, dashboard):
    if [each.id for each in user.dashboards.list()] == [dashboard.id]:
        return user.dashboards.get(dashboard.id).table == ORDERS
    with pytest.raises(NotFound) as refusal:
        user.dashboards.get(dashboard.id)
    assert "orders" not in str(refusal.value)
    return False


def result(user, dashboard, key):
    return dashboards_queries.run(user.workspace, user.principal.id, dashboard.id, key, {"model": "*"})


def test_seeing_takes_select_on_both_metric_tables(lake, dashboard):
    assert not sees(user_with(lake, "source", REACH, ("SELECT", ORDERS)), dashboard)
    assert not sees(user_with(lake, "half", REACH, ("SELECT", PROFILE)), dashboard)
    both = user_with(lake, "both", REACH, ("SELECT", PROFILE), ("SELECT", DRIFT))
    assert sees(both, dashboard)
    for change in (lambda: both.dashboards.share(ORDERS, "users"), lambda: both.dashboards.reset(ORDERS)):
        with pytest.raises(PermissionDenied, match="MANAGE"):
            change()


def test_a_share_shows_the_dashboard_and_nothing_else(lake, dashboard):
    guest = user_with(lake, "guest")
    lake.groups.create("analysts", ["guest"])
    guest = lake.workspace.acting_as(guest.principal.id)
    lake.dashboards.share(ORDERS, "analysts")
    assert sees(guest, dashboard)
    for refused in (
        lambda: guest.sql(f"SELECT * FROM {PROFILE}"),
        lambda: guest.dashboards.shares(ORDERS),
        lambda: guest.dashboards.arrange(ORDERS, hide=["overview.rows"]),
        lambda: guest.dashboards.add_chart(ORDERS, "Mine", "SELECT 1, 2"),
        lambda: guest.dashboards.delete(ORDERS),
    ):
        with pytest.raises(PermissionDenied):
            refused()
    lake.dashboards.unshare(ORDERS, "analysts")
    assert not sees(guest, dashboard)


def test_an_added_chart_lends_nobody_its_authors_privileges(lake, dashboard):
    run_refreshes(lake.workspace)
    guest = user_with(lake, "guest")
    lake.dashboards.share(ORDERS, "guest", can_edit=True)
    own, raw = guest.dashboards.add_chart(ORDERS, "Rows", COUNTS), f"SELECT ts, amount FROM {ORDERS}"
    assert result(guest, dashboard, own)["count"].to_pylist() == [4, 4, 4]
    secret = lake.dashboards.add_chart(ORDERS, "Amounts", raw)
    assert len(result(lake, dashboard, secret)) == 12
    for refused in (
        lambda: result(guest, dashboard, secret),
        lambda: guest.dashboards.add_chart(ORDERS, "Amounts", raw, key=own),
        lambda: guest.dashboards.share(ORDERS, "users"),
    ):
        with pytest.raises(PermissionDenied):
            refused()


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("SELECT nope FROM orders", "nope"),
        ("SELECT 1, 'a'", "numeric"),
        ("SELECT :modle, 1", "'model'"),
        ("DROP TABLE orders", "SELECT"),
    ],
)
def test_a_bad_query_is_refused_and_not_saved(lake, dashboard, query, cause):
    with pytest.raises(InvalidInput, match=cause) as refusal:
        lake.dashboards.add_chart(ORDERS, "Bad", query)
    assert refusal.value.field == "query"
    assert not lake.dashboards.get(ORDERS).layout.charts


def test_folders_and_the_one_for_everyone(lake, dashboard):
    assert dashboard.folder == f"/Users/{lake.principal.name}/databricks_lakehouse_monitoring/{ORDERS}"
    manager = user_with(lake, "manager", REACH, ("SELECT,MANAGE", ORDERS))
    for private in ("/SharedSecrets", "/Shared/../Users/me/"):
        lake.monitors.update(ORDERS, assets_dir=private)
        assert not sees(manager, dashboard)
    with pytest.raises(PermissionDenied, match="Everyone"):
        manager.monitors.update(ORDERS, assets_dir="/Shared/mine")
    assert lake.monitors.get(ORDERS).assets_dir == "/Shared/../Users/me/"
    lake.monitors.update(ORDERS, assets_dir="/Shared/sales/")
    assert sees(user_with(lake, "anyone"), dashboard)
    assert [each.folder for each in lake.dashboards.list("/Shared")] == [f"/Shared/sales/{ORDERS}"]
    assert not lake.dashboards.list("/Shared/sal")


def test_it_outlives_its_monitor_and_the_next_one_takes_it_up(lake, dashboard):
    run_refreshes(lake.workspace)
    lake.dashboards.arrange(ORDERS, hide=["overview.drift"])
    lake.monitors.delete(ORDERS)
    left = lake.dashboards.get(dashboard.id)
    assert left.monitored_table_id is None
    assert trace(chart(view(lake, left, column="amount"), "column.avg"), "Mean")["y"][:2] == [7.5, 5]
    assert lake.monitors.create(ORDERS, time="ts").dashboard_id == dashboard.id
    assert list(lake.dashboards.get(ORDERS).layout.hidden) == ["overview.drift"]


def test_a_skipped_or_deleted_one_can_be_made_again(lake, orders):
    lake.monitors.create(ORDERS, skip_builtin_dashboard=True)
    assert not lake.dashboards.list()
    for _ in range(2):
        dashboard = lake.dashboards.get(lake.monitors.update(ORDERS, skip_builtin_dashboard=False).dashboard_id)
        assert "no metrics yet" in view(lake, dashboard).empty
        lake.dashboards.delete(ORDERS)
        assert lake.monitors.update(ORDERS, timeout="1h").dashboard_id is None
        assert not lake.dashboards.list()


def test_the_command(cli, lake, dashboard, tmp_path):
    def shown():
        return json.loads(cli("dashboard", "show", ORDERS, "--format", "json").out)[0]

    run_refreshes(lake.workspace)
    assert dashboard.id in cli("dashboard", "list", "--format", "csv").out
    key = cli("dashboard", "add-chart", ORDERS, "Rows", COUNTS, "--kind", "bar").out.strip()
    cli("dashboard", "share", ORDERS, "users", "--edit")
    assert shown()["layout"]["charts"][key]["kind"] == "bar"
    assert shown()["shares"] == [{"name": "users", "is_group": True, "can_edit": True}]
    for arguments in (("remove-chart", ORDERS, key), ("unshare", ORDERS, "users"), ("reset", ORDERS)):
        assert cli("dashboard", *arguments).code == 0
    assert not shown()["layout"]["charts"]
    assert not shown()["shares"]
    (tmp_path / "mine.html").write_text("mine")
    assert [cli("dashboard", "export", ORDERS, tmp_path / name).code for name in ("mine.html", "a.html", "a.html")] == [
        2,
        0,
        0,
    ]
    assert is_report(tmp_path / "a.html")
    assert cli("dashboard", "delete", ORDERS).code == 0
    assert "no dashboard" in cli("dashboard", "show", ORDERS).err


def test_snapshots_are_compared_with_the_one_before(lake, orders):
    dashboard = lake.dashboards.get(lake.monitors.create(ORDERS).dashboard_id)
    run_refreshes(lake.workspace)
    assert "too little history" in view(lake, dashboard).story.headline
    write_orders(orders, days_ago=[10])
    lake.refreshes.start(ORDERS)
    run_refreshes(lake.workspace)
    shown = view(lake, dashboard, column="amount")
    assert trace(chart(shown, "column.avg"), "Mean")["y"] == [5, 10]
    assert len(chart(shown, "column.histogram").figure["data"]) == 2
    assert not shown.has_unfinished


def test_only_those_who_may_open_it_are_offered_a_link(lake, dashboard):
    reader, monitor = user_with(lake, "reader", REACH, ("SELECT", ORDERS)), lake.monitors.get(ORDERS)
    assert dashboard_link(reader, monitor) is None
    lake.dashboards.share(ORDERS, "reader")
    assert dashboard_link(reader, monitor) == f"/dashboards/{dashboard.id}"
