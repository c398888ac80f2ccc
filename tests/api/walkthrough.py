"""What a user of the Databricks SDK does. It imports only the SDK, so that it also runs as a script on an older one."""

import json
import sys
import time

from databricks.sdk import WorkspaceClient, errors
from databricks.sdk.service import catalog as uc
from databricks.sdk.service import dataquality as dq
from databricks.sdk.service.sql import StatementParameterListItem, StatementState
from databricks.sdk.version import __version__

DOUBLE = '{"metadata":{},"name":"output","nullable":true,"type":"double"}'  # as PySpark's StructField writes it
METRICS = [
    uc.MonitorMetric(
        type=uc.MonitorMetricType.CUSTOM_METRIC_TYPE_AGGREGATE,
        name="weighted_error",
        input_columns=[":table"],
        definition="""avg(CASE
            WHEN {{prediction_col}} = {{label_col}} THEN 0
            WHEN {{prediction_col}} != {{label_col}} AND critical=TRUE THEN 2
            ELSE 1 END)""",
        output_data_type=DOUBLE,
    ),
    uc.MonitorMetric(
        type=uc.MonitorMetricType.CUSTOM_METRIC_TYPE_DRIFT,
        name="error_rate_delta",
        input_columns=[":table"],
        definition="{{current_df}}.weighted_error - {{base_df}}.weighted_error",
        output_data_type=DOUBLE,
    ),
]


def until(look, is_done):
    deadline = time.monotonic() + 200
    while not is_done(answer := look()):
        assert time.monotonic() < deadline, answer
        time.sleep(0.05)
    return answer


def refused(kind, call, *arguments, **options):
    try:
        call(*arguments, **options)
    except kind as error:
        return str(error)
    raise AssertionError(f"{call.__name__} was not refused")


def rows(w, statement, **parameters):
    reply = w.statement_execution.execute_statement(
        statement=statement,
        warehouse_id=next(iter(w.warehouses.list())).id,
        parameters=[StatementParameterListItem(name=name, value=value) for name, value in parameters.items()],
    )
    waiting = (StatementState.PENDING, StatementState.RUNNING)
    reply = until(
        lambda: w.statement_execution.get_statement(reply.statement_id), lambda now: now.status.state not in waiting
    )
    assert reply.status.state == StatementState.SUCCEEDED, reply.status
    return reply.result.data_array or []


def read_metrics(w, profile_table, drift_table):
    whole = "slice_key IS NULL AND model_ver = '*'"
    consecutive = f"column_name = ':table' AND {whole} AND drift_type = 'CONSECUTIVE'"
    return {
        "drift": rows(
            w,
            f"""SELECT drift_type, ks_test.statistic, ks_test.pvalue, population_stability_index FROM {drift_table}
            WHERE column_name = :feature AND {whole} ORDER BY window.start, drift_type""",
            feature="income",
        ),
        "errors": rows(
            w, f"SELECT weighted_error FROM {profile_table} WHERE column_name = ':table' AND {whole} ORDER BY window"
        ),
        "deltas": rows(
            w,
            f"SELECT error_rate_delta FROM {drift_table} WHERE {consecutive} ORDER BY window",
        ),
    }


def through_data_quality(w, name):
    schema, table = w.schemas.get(f"{name}.out"), w.tables.get(f"{name}.ml.requests")
    config = dq.DataProfilingConfig(
        output_schema_id=schema.schema_id,
        assets_dir=f"/Workspace/Users/{w.current_user.me().user_name}/databricks_quality_monitoring/requests",
        inference_log=dq.InferenceLogConfig(
            problem_type=dq.InferenceProblemType.INFERENCE_PROBLEM_TYPE_CLASSIFICATION,
            prediction_column="preds",
            model_id_column="model_ver",
            label_column="label",
            timestamp_column="ts",
            granularities=[dq.AggregationGranularity.AGGREGATION_GRANULARITY_1_DAY],
        ),
        baseline_table_name=f"{name}.ml.training",
        slicing_exprs=["critical"],
        custom_metrics=METRICS,
        schedule=dq.CronSchedule(quartz_cron_expression="0 0 12 1 1 ? 2099", timezone_id="PST"),
    )
    target = {"object_type": "table", "object_id": table.table_id}
    monitor = dq.Monitor(**target, data_profiling_config=config)
    info = w.data_quality.create_monitor(monitor=monitor).data_profiling_config
    assert info.status == dq.DataProfilingStatus.DATA_PROFILING_STATUS_ACTIVE
    assert (info.inference_log, info.assets_dir, info.monitor_version) == (config.inference_log, config.assets_dir, 0)
    assert info.custom_metrics[1].type == dq.DataProfilingCustomMetricType.DATA_PROFILING_CUSTOM_METRIC_TYPE_DRIFT
    assert info.schedule.pause_status == dq.CronSchedulePauseStatus.CRON_SCHEDULE_PAUSE_STATUS_UNPAUSED
    assert info.dashboard_id
    assert "already exists" in refused(errors.ResourceAlreadyExists, w.data_quality.create_monitor, monitor)

    started = w.data_quality.create_refresh(**target, refresh=dq.Refresh(**target))
    waiting = (dq.RefreshState.MONITOR_REFRESH_STATE_PENDING, dq.RefreshState.MONITOR_REFRESH_STATE_RUNNING)
    ended = until(
        lambda: w.data_quality.get_refresh(**target, refresh_id=started.refresh_id),
        lambda refresh: refresh.state not in waiting,
    )
    assert ended.state == dq.RefreshState.MONITOR_REFRESH_STATE_SUCCESS, ended
    assert started.start_time_ms <= ended.end_time_ms
    listed = list(w.data_quality.list_refresh(**target, page_size=1))
    assert (len(listed), listed[0]) == (2, ended)
    outputs = [f"{name}.out.requests_drift_metrics", f"{name}.out.requests_profile_metrics"]
    assert set(outputs) <= {each.full_name for each in w.tables.list(name, "out")}
    found = read_metrics(w, info.profile_metrics_table_name, info.drift_metrics_table_name)

    w.data_quality.delete_monitor(**target)
    assert refused(errors.NotFound, w.data_quality.get_monitor, **target).startswith("Cannot find Monitor")
    assert w.tables.exists(outputs[0]).table_exists
    return found


def through_quality_monitors(w, name):
    table = f"{name}.ml.requests"
    log = uc.MonitorInferenceLog(
        problem_type=uc.MonitorInferenceLogProblemType.PROBLEM_TYPE_CLASSIFICATION,
        prediction_col="preds",
        model_id_col="model_ver",
        label_col="label",
        timestamp_col="ts",
        granularities=["1 day"],
    )
    settings = {"output_schema_name": f"{name}.ml", "inference_log": log, "custom_metrics": METRICS}
    settings["baseline_table_name"] = f"{name}.ml.training"
    schedule = uc.MonitorCronSchedule(quartz_cron_expression="0 0 12 1 1 ? 2099", timezone_id="PST")
    w.quality_monitors.create(table_name=table, assets_dir="/Shared/monitoring", schedule=schedule, **settings)
    info = w.quality_monitors.get(table.upper())
    assert info.status == uc.MonitorInfoStatus.MONITOR_STATUS_ACTIVE
    assert (info.inference_log, info.custom_metrics) == (log, METRICS)
    assert w.quality_monitors.list_refreshes(table).refreshes

    started = w.quality_monitors.run_refresh(table)
    ended = until(lambda: w.quality_monitors.get_refresh(table, started.refresh_id), lambda now: now.end_time_ms)
    assert ended.state == uc.MonitorRefreshInfoState.SUCCESS, ended
    found = read_metrics(w, info.profile_metrics_table_name, info.drift_metrics_table_name)

    assert w.quality_monitors.update(table, **settings).schedule is None
    assert w.quality_monitors.regenerate_dashboard(table).dashboard_id == info.dashboard_id
    w.quality_monitors.delete(table)
    assert "does not exist" in refused(errors.ResourceDoesNotExist, w.quality_monitors.get, table)
    return found


def detect_anomalies(w, name):
    target = {"object_type": "schema", "object_id": w.schemas.get(f"{name}.feeds").schema_id}
    w.data_quality.create_monitor(dq.Monitor(**target, anomaly_detection_config=dq.AnomalyDetectionConfig()))
    assert w.data_quality.get_monitor(**target).anomaly_detection_config == dq.AnomalyDetectionConfig.from_dict(
        {"excluded_table_full_names": []}
    )
    statement = """SELECT table_name, status FROM system.data_quality_monitoring.table_results
        WHERE catalog_name = :name ORDER BY table_name"""
    until(lambda: w.tables.exists("system.data_quality_monitoring.table_results").table_exists, bool)
    found = until(lambda: rows(w, statement, name=name), bool)
    w.data_quality.delete_monitor(**target)
    refused(errors.NotFound, w.data_quality.get_monitor, **target)
    return found


def walk(host, token, name):
    w = WorkspaceClient(host=host, token=token)
    steps = (through_data_quality, through_quality_monitors, detect_anomalies)
    return {"sdk": __version__} | {step.__name__: step(w, name) for step in steps}


if __name__ == "__main__":
    print(json.dumps(walk(*sys.argv[1:])))
