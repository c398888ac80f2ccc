import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import write_deltalake

from limno.errors import AlreadyExists, InvalidInput, InvalidState, LimnoError, NotFound, PermissionDenied
from tests.workspace.fixtures import ORDERS, run_refreshes, user_with, write_orders

PROFILE, DRIFT = f"{ORDERS}_profile_metrics", f"{ORDERS}_drift_metrics"
MANAGER = [("USE_SCHEMA", "main.sales"), ("SELECT,MANAGE", ORDERS)]


def refreshed(lake, table=ORDERS):
    lake.refreshes.start(table)
    run_refreshes(lake.workspace)
    return lake.refreshes.list(table)[0]


def means(lake, table=PROFILE):
    where = "column_name = 'amount' AND slice_key IS NULL AND log_type = 'INPUT'"
    return lake.sql(f"SELECT avg FROM {table} WHERE {where} ORDER BY window.start")["avg"].to_pylist()


def test_a_monitor_has_its_tables_at_once_and_a_first_refresh_waiting(lake, orders):
    monitor = lake.monitors.create(ORDERS, time="ts", warehouse_id="w1", skip_builtin_dashboard=True)
    assert (monitor.version, monitor.profile_table, monitor.drift_table) == (0, PROFILE, DRIFT)
    assert (monitor.settings.warehouse_id, monitor.dashboard_id) == ("w1", None)
    assert lake.sql(f"SELECT * FROM {DRIFT}").num_rows == 0
    assert [refresh.state for refresh in lake.refreshes.list(ORDERS)] == ["PENDING"]
    run_refreshes(lake.workspace)
    assert means(lake) == [7.5, 5, 2.5]
    (refresh,) = lake.refreshes.list(ORDERS)
    assert (refresh.state, refresh.windows, refresh.rows_read, refresh.progress) == ("SUCCESS", 3, 12, 1)
    assert lake.monitors.get(ORDERS).source_version == 0
    with pytest.raises(AlreadyExists, match=f"Data Monitor '{ORDERS}' already exists"):
        lake.monitors.create(ORDERS)


def test_backfill_is_30_days_until_changed(lake, orders):
    write_orders(orders, [40])
    lake.monitors.create(ORDERS, time="ts")
    run_refreshes(lake.workspace)
    assert len(means(lake)) == 3
    assert lake.monitors.update(ORDERS, schedule="0 0 12 * * ?").version == 0
    assert lake.monitors.update(ORDERS, backfill="all").version == 1
    refreshed(lake)
    assert means(lake) == [100, 7.5, 5, 2.5]
    assert lake.sql(f"SELECT DISTINCT monitor_version FROM {PROFILE}").column(0).to_pylist() == [1]


@pytest.mark.parametrize(
    ("settings", "field"),
    [
        ({"time": "when"}, "time"),
        ({"slices": ["regoin"]}, "slices"),
        ({"baseline": "main.sales.nothing"}, "baseline"),
        ({"output_schema": "main.nothing"}, "output_schema"),
        ({"schedule": "0 12 * * *"}, "schedule"),
        ({"notify": [f"{n}@example.com" for n in range(6)]}, "notify"),
        ({"notify": "a@example.com\nBcc: b@example.com"}, "notify"),
        ({"backfill": "soon"}, "backfill"),
        ({"slcies": None}, "slcies"),
        ({"metrics": [{"name": "m", "type": "aggregate", "definition": "avg(nothing)"}]}, "metrics"),
    ],
)
def test_bad_settings_name_their_field_and_save_nothing(lake, orders, settings, field):
    with pytest.raises(InvalidInput) as caught:
        lake.monitors.create(ORDERS, **settings)
    assert caught.value.field.startswith(field)
    assert [table.full_name for table in lake.tables.list()] == [ORDERS]


def test_clearing_a_setting_clears_what_needs_it(lake, orders):
    lake.monitors.create(ORDERS, time="ts", granularities=["1h"], slices="region")
    settings = lake.monitors.update(ORDERS, time=None).settings
    assert (settings.granularities, settings.slices) == ((), ("region",))


def test_metric_tables_outlive_a_monitor_and_serve_the_next(lake, orders):
    first = lake.monitors.create(ORDERS, time="ts", slices="region")
    run_refreshes(lake.workspace)
    with pytest.raises(InvalidState, match="still writes"):
        lake.tables.remove(PROFILE)
    lake.monitors.delete(ORDERS)
    assert means(lake) == [7.5, 5, 2.5]
    with pytest.raises(NotFound, match=r"^Cannot find Monitor.*does not exist.*not found"):
        lake.monitors.get(ORDERS)
    second = lake.monitors.create(ORDERS, time="ts")
    run_refreshes(lake.workspace)
    assert (second.profile_table_id, second.dashboard_id) == (first.profile_table_id, first.dashboard_id)
    assert means(lake) == [7.5, 5, 2.5]
    assert lake.sql(f"SELECT * FROM {PROFILE} WHERE slice_key IS NOT NULL").num_rows == 0
    lake.schemas.remove("main.sales", force=True)
    assert lake.monitors.list() == []


def test_a_name_that_holds_anything_else_is_refused(lake, orders):
    lake.tables.add("main.eu.orders", orders)
    lake.monitors.create(ORDERS)
    with pytest.raises(AlreadyExists, match="metrics of another table"):
        lake.monitors.create("main.eu.orders", output_schema="main.sales")
    lake.tables.add("main.eu.orders_drift_metrics", orders)
    with pytest.raises(AlreadyExists, match="other data"):
        lake.monitors.create("main.eu.orders")


def test_files_go_under_the_schemas_storage_and_are_not_found_twice(lake, orders, tmp_path):
    lake.schemas.add("main.out", tmp_path, storage=orders / "_delta_log" / f"{0:020}.json")
    with pytest.raises((LimnoError, OSError)):
        lake.monitors.create(ORDERS, output_schema="main.out")
    lake.schemas.update("main.out", storage=tmp_path)
    monitor = lake.monitors.create(ORDERS, output_schema="main.out")
    assert lake.tables.get(monitor.profile_table).location.startswith(f"{tmp_path}/_limno/")
    assert [t.name for t in lake.tables.list("main.out")] == [
        "orders",
        "orders_drift_metrics",
        "orders_findings",
        "orders_profile_metrics",
    ]


@pytest.mark.parametrize(
    "settings", [{}, {"time": "ts"}, {"time": "ts", "problem": "regression", "prediction": "amount", "label": "target"}]
)
def test_a_view_with_a_join_is_monitored_against_a_baseline_view(lake, orders, tmp_path, settings):
    write_deltalake(tmp_path / "targets", pa.table({"region": ["eu"], "target": [1.0]}))
    lake.tables.add("main.sales.targets", tmp_path / "targets")
    lake.views.create("main.sales.eu", "SELECT * FROM orders JOIN targets USING (region)")
    lake.views.create("main.sales.small", "SELECT * FROM eu WHERE amount < 5")
    monitor = lake.monitors.create("main.sales.eu", baseline="main.sales.small", **settings)
    run_refreshes(lake.workspace)
    write_orders(orders, [4])
    assert refreshed(lake, monitor.table).state == "SUCCESS"
    assert means(lake, monitor.profile_table) == ([12, 9, 6, 3] if settings else [6, 7.5])
    assert lake.sql(f"SELECT * FROM {monitor.drift_table} WHERE drift_type = 'BASELINE'").num_rows > 0
    assert not any((lake.workspace.home / "scratch").iterdir())


def test_only_admins_use_a_file_as_baseline(lake, orders, tmp_path):
    pq.write_table(pa.table({"amount": [1.0]}), tmp_path / "train.parquet")
    ana = user_with(lake, "ana", *MANAGER)
    with pytest.raises(PermissionDenied, match="Only admins"):
        ana.monitors.create(ORDERS, baseline=tmp_path / "train.parquet")
    lake.monitors.create(ORDERS, baseline=tmp_path / "train.parquet")
    with pytest.raises(PermissionDenied, match="Only admins"):
        ana.monitors.update(ORDERS, baseline=str(orders))
    assert refreshed(ana).state == "SUCCESS"


def test_creating_changing_and_reading_take_their_own_privileges(lake, orders):
    reader = user_with(lake, "reader", ("USE_SCHEMA,SELECT", "main.sales"))
    steward, stranger = user_with(lake, "steward", ("MANAGE", "main")), user_with(lake, "stranger")
    for session in (reader, steward, stranger):
        with pytest.raises(PermissionDenied):
            session.monitors.create(ORDERS)
    user_with(lake, "ana", *MANAGER).monitors.create(ORDERS)
    assert lake.tables.get(PROFILE).owner == "ana"
    assert reader.monitors.list() == [steward.monitors.get(ORDERS)]
    assert steward.monitors.update(ORDERS, slices="region").owner == "ana"
    assert stranger.monitors.list() == []
    for action in (
        lambda: reader.monitors.update(ORDERS, slices=None),
        lambda: reader.monitors.delete(ORDERS),
        lambda: reader.refreshes.start(ORDERS),
        lambda: reader.refreshes.cancel(ORDERS, 1),
        lambda: stranger.refreshes.list(ORDERS),
        lambda: stranger.refreshes.get(ORDERS, 1),
    ):
        with pytest.raises(PermissionDenied):
            action()


def test_a_cluster_is_named_by_address_only_by_an_admin_for_an_admins_monitor(lake, orders):
    ana, cluster = user_with(lake, "ana", *MANAGER), {"executor": "ray://cluster.invalid:10001"}  # no refresh runs
    for owner, editor in ((lake, ana), (ana, lake)):
        owner.monitors.create(ORDERS)
        for operation in (editor.monitors.check, editor.monitors.update):
            with pytest.raises(PermissionDenied, match="Ray cluster"):
                operation(ORDERS, **cluster)
        assert editor.monitors.update(ORDERS, executor="ray").settings.executor == "ray"
        owner.monitors.delete(ORDERS)
        for table in (PROFILE, DRIFT, f"{ORDERS}_findings"):
            lake.grants.set_owner(table, "ana")


def test_findings_can_be_queried_before_the_first_refresh(lake, orders):
    lake.monitors.create(ORDERS, time="ts")
    assert lake.sql(f"SELECT count(*) AS n FROM {ORDERS}_findings")["n"].to_pylist() == [0]


def test_a_manager_cannot_reach_through_the_owner(lake, orders):
    lake.tables.add("main.hr.pay", orders)
    lake.monitors.create(ORDERS)
    ana = user_with(lake, "ana", *MANAGER, ("CREATE_SCHEMA", "main"))
    ana.schemas.add("main.hers")
    for changes in ({"baseline": "main.hr.pay"}, {"output_schema": "main.hr"}):
        with pytest.raises(PermissionDenied):
            ana.monitors.update(ORDERS, **changes)
    lake.monitors.update(ORDERS, baseline="main.hr.pay")
    with pytest.raises(PermissionDenied):
        ana.monitors.update(ORDERS, output_schema="main.hers")
    assert ana.monitors.update(ORDERS, notify="ana@example.com").settings.notify == ("ana@example.com",)


@pytest.mark.parametrize("lost", [("SELECT", ORDERS), ("SELECT", "main.ref.train"), ("CREATE_TABLE", "main.ref")])
def test_the_owners_privileges_are_checked_at_each_run(lake, orders, lost):
    lake.tables.add("main.ref.train", orders)
    ana = user_with(lake, "ana", *MANAGER, ("USE_SCHEMA,CREATE_TABLE", "main.ref"), ("SELECT", "main.ref.train"))
    ana.monitors.create(ORDERS, baseline="main.ref.train", output_schema="main.ref")
    lake.grants.revoke(*lost, "ana")
    refresh = refreshed(lake)
    assert refresh.state == "FAILED"
    assert f"ana does not have {lost[0]}" in refresh.message == lake.monitors.get(ORDERS).failure
    reader = user_with(lake, "reader", ("USE_SCHEMA,SELECT", "main.sales"))
    assert "main.ref" not in reader.refreshes.get(ORDERS, refresh.id).message + reader.monitors.get(ORDERS).failure
    lake.grants.grant(*lost, "ana")
    assert (refreshed(lake).state, lake.monitors.get(ORDERS).failure) == ("SUCCESS", None)
