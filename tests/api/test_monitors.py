"""Monitors through the SDK: masks, paging, spellings, and settings that it does not know."""

import pytest
from databricks.sdk import errors
from databricks.sdk.service import catalog as uc
from databricks.sdk.service import dataquality as dq
from databricks.sdk.service import qualitymonitorv2 as v2

from tests.server import unique

M = "/api/data-quality/v1/monitors"
FAR_OFF = "0 0 12 1 1 ? 2099"
OWN = {"timezone": "Asia/Tokyo", "exclude": ("region",), "backfill": "all", "timeout": "1h"}


def update(w, shop, mask, **config):
    monitor = dq.Monitor("table", shop.table_id, data_profiling_config=dq.DataProfilingConfig(None, **config))
    return w.data_quality.update_monitor("table", shop.table_id, monitor, mask).data_profiling_config


def test_a_mask_changes_only_what_it_names_and_clears_what_is_missing(server, w, shop):
    schedule = {"cron": FAR_OFF, "timezone": "PST", "paused": True}
    server.lake.monitors.create(shop.table, time="ts", slices=["region"], schedule=schedule, assets_dir="/mine")

    later = dq.CronSchedule("0 0 6 1 1 ? 2099", "UTC")
    config = update(w, shop, "data_profiling_config.schedule.quartz_cron_expression", schedule=later)
    paused = dq.CronSchedulePauseStatus.CRON_SCHEDULE_PAUSE_STATUS_PAUSED
    assert config.schedule == dq.CronSchedule(later.quartz_cron_expression, "PST", paused)
    assert (config.slicing_exprs, config.monitor_version) == (["region"], 0)
    assert update(w, shop, "data_profiling_config.schedule", schedule=later).schedule.pause_status == paused

    config = update(w, shop, "data_profiling_config.slicing_exprs, data_profiling_config.assets_dir")
    assert (config.slicing_exprs or [], config.monitor_version) == ([], 1)
    assert config.assets_dir == "/Users/admin/databricks_lakehouse_monitoring"

    config = update(w, shop, "data_profiling_config.snapshot", snapshot=dq.SnapshotConfig())
    assert config.time_series is None
    assert server.lake.monitors.get(shop.table).settings.time is None
    assert len(server.lake.refreshes.list(shop.table)) == 1


@pytest.mark.parametrize(
    ("mask", "words"),
    [
        ("data_profiling_config.shedule", "Did you mean 'schedule'"),
        (" ,", "update_mask is empty"),
        ("data_profiling_config.snapshot", "exactly one of"),
        ("data_profiling_config.slicing_exprs.0", "there is no '0'"),
    ],
)
def test_a_wrong_mask_is_refused(server, w, shop, mask, words):
    server.lake.monitors.create(shop.table)
    with pytest.raises(errors.InvalidParameterValue, match=words):
        update(w, shop, mask)


def test_our_own_settings_survive_a_client_that_does_not_know_them(server, w, shop):
    before = server.lake.monitors.create(shop.table, time="ts", granularities=["1 day", "6 weeks"], **OWN).settings

    monitor = w.data_quality.get_monitor("table", shop.table_id)
    monitor.data_profiling_config.slicing_exprs = ["amount > 2"]
    w.data_quality.update_monitor("table", shop.table_id, monitor, "*")
    assert server.lake.monitors.get(shop.table).settings == before.changed({"slices": ["amount > 2"]})

    w.quality_monitors.update(shop.table, shop.schema, time_series=w.quality_monitors.get(shop.table).time_series)
    assert server.lake.monitors.get(shop.table).settings == before


def test_our_own_settings_are_reachable(server, shop):
    config = {"time_series": {"timestamp_column": "ts", "granularities": ["1 hour", "AGGREGATION_GRANULARITY_2_WEEKS"]}}
    body = {"object_type": "TABLE", "object_id": shop.table_id, "data_profiling_config": config, "limno": OWN}
    created = server.request("POST", M, body).json()
    assert created["limno"]["timezone"] == "Asia/Tokyo"
    assert created["data_profiling_config"]["time_series"]["granularities"][0] == "AGGREGATION_GRANULARITY_1_HOUR"

    path = f"{M}/table/{shop.table_id}?update_mask=limno"
    own = server.request("PATCH", path, {"limno": {"timeout": None, "refresh_on_commit": True}}).json()["limno"]
    assert (own["timeout"], own["refresh_on_commit"], own["backfill"]) == (None, True, "all")
    assert "Did you mean 'backfill'" in server.request("PATCH", path, {"limno": {"backfil": "1d"}}).json()["message"]


def test_the_legacy_route_takes_the_new_spellings_and_answers_in_its_own(w, shop):
    kind = dq.DataProfilingCustomMetricType.DATA_PROFILING_CUSTOM_METRIC_TYPE_AGGREGATE
    info = w.quality_monitors.create(
        f"`{shop.catalog}`.`Sales`.orders",
        shop.schema,
        "/Shared",
        time_series=uc.MonitorTimeSeries("ts", ["AGGREGATION_GRANULARITY_30_MINUTES"]),
        custom_metrics=[dq.DataProfilingCustomMetric("top", "max({{input_column}})", ["amount"], "double", kind)],
    )
    assert info.time_series.granularities == ["30 minutes"]
    assert info.custom_metrics[0].type == uc.MonitorMetricType.CUSTOM_METRIC_TYPE_AGGREGATE


@pytest.mark.parametrize(
    ("events", "words"),
    [
        ({"on_failure": {"email_addresses": [f"{n}@example.com" for n in range(6)]}}, "At most 5"),
        ({"on_failure": {"destination_ids": ["x"]}}, "email_addresses alone"),
        ({"on_unhealthy_table": {"destination_user_ids": [3]}}, "email_addresses alone"),
    ],
)
def test_notifications_that_a_table_cannot_have_are_refused(w, shop, events, words):
    config = dq.DataProfilingConfig(
        shop.schema_id, snapshot=dq.SnapshotConfig(), notification_settings=dq.NotificationSettings.from_dict(events)
    )
    with pytest.raises(errors.InvalidParameterValue, match=words):
        w.data_quality.create_monitor(dq.Monitor("table", shop.table_id, data_profiling_config=config))


def test_the_listing_pages_through_what_the_caller_may_read(server, shop):
    tables = [server.lake.tables.add(f"{shop.schema}.t{n}", shop.folder) for n in range(4)]
    for table in tables:
        server.lake.monitors.create(table.id)
    server.lake.health.enable(shop.schema, scan=False)
    readable = [tables[0], tables[2], tables[3]]
    grants = [("USE_CATALOG,USE_SCHEMA", shop.catalog), *(("SELECT", table.id) for table in readable)]
    reader = server.sdk(server.user(unique("reader"), *grants))

    for size in (1, 2, None):
        found = list(reader.data_quality.list_monitor(page_size=size))
        assert [each.object_id for each in found] == [shop.schema_id, *(table.id for table in readable)]
    assert found[1].anomaly_detection_config == found[0].anomaly_detection_config is not None
    with pytest.raises(errors.InvalidParameterValue, match="page_token"):
        list(reader.data_quality.list_monitor(page_token="not a token"))


def test_a_finished_refresh_cannot_be_cancelled(server, w, shop):
    server.lake.monitors.create(shop.table)
    ended = server.lake.refreshes.wait(shop.table)
    with pytest.raises(errors.InvalidState, match="already ended"):
        w.data_quality.cancel_refresh("table", shop.table_id, ended.id)
    with pytest.raises(errors.ResourceDoesNotExist):
        w.data_quality.get_refresh("table", shop.table_id, 10**15)


def test_a_schema_monitor_keeps_exclusions_and_whom_to_tell(server, w, shop):
    hook = server.lake.destinations.create(unique("team"), type="email", addresses=["team@example.com"])
    user = server.lake.users.create(f"{unique('oncall')}@example.com")
    to = dq.NotificationDestination(destination_ids=[hook.id], destination_user_ids=[user.id])
    config = dq.AnomalyDetectionConfig([shop.table], dq.NotificationSettings(on_unhealthy_table=to))
    monitor = dq.Monitor("schema", shop.schema_id, config)
    server.lake.routes.set(shop.schema, ["list@example.com"], severity="high")
    server.lake.health.set(shop.table, deadline="07:00")

    assert w.data_quality.create_monitor(monitor).as_dict() == monitor.as_dict()
    assert server.lake.health.options(shop.table).exclude
    assert set(server.lake.routes.get(shop.schema).notify) == {hook.name, user.name, "list@example.com"}
    with pytest.raises(errors.ResourceAlreadyExists, match="already exists"):
        w.data_quality.create_monitor(monitor)
    with pytest.raises(errors.InvalidParameterValue, match="Only a table's monitor"):
        w.data_quality.create_refresh("schema", shop.schema_id, dq.Refresh("schema", shop.schema_id))

    w.quality_monitor_v2.update_quality_monitor("schema", shop.schema_id, v2.QualityMonitor("schema", shop.schema_id))
    left = w.data_quality.get_monitor("schema", shop.schema_id).anomaly_detection_config
    assert left.as_dict() == {"notification_settings": config.notification_settings.as_dict()}

    mask = "anomaly_detection_config.notification_settings.on_unhealthy_table.destination_ids"
    w.data_quality.update_monitor("schema", shop.schema_id, dq.Monitor("schema", shop.schema_id), mask)
    rule = server.lake.routes.get(shop.schema)
    assert (set(rule.notify), rule.severity) == ({user.name, "list@example.com"}, "high")
    assert server.lake.health.options(shop.table).deadline == "07:00"


def test_a_schema_monitor_that_is_refused_leaves_nothing_behind(server, w, shop):
    to = dq.NotificationSettings(on_unhealthy_table=dq.NotificationDestination(destination_user_ids=[10**9]))
    with pytest.raises(errors.InvalidParameterValue, match="No user has the id"):
        w.data_quality.create_monitor(dq.Monitor("schema", shop.schema_id, dq.AnomalyDetectionConfig([shop.table], to)))
    with pytest.raises(errors.NotFound, match=r"^Cannot find Monitor"):
        w.data_quality.get_monitor("schema", shop.schema_id)
    assert not server.lake.health.options(shop.table).exclude
