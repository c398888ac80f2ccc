import re

import pyarrow as pa
import pytest
from deltalake import write_deltalake

from limno import lakehouse_monitoring as lm
from limno.errors import AlreadyExists, InvalidInput
from tests import needs
from tests.workspace.fixtures import ORDERS, TODAY, run_refreshes


@pytest.fixture(autouse=True)
def no_background_process(monkeypatch):
    monkeypatch.setattr("limno.wire.connect.start_worker", lambda *_: None)


def test_the_vendors_examples_run_with_the_import_changed(lake, tmp_path):
    write_deltalake(tmp_path / "log", pa.table({"ts": [TODAY], "preds": [1], "label": [1], "model_ver": ["a"]}))
    lake.tables.add("main.ml.log", tmp_path / "log")
    page = (
        next(needs.shared("seeds").glob("001_*")).read_text().replace(")\noutput_schema_name", "),\noutput_schema_name")
    )
    calls = re.findall(
        r"^(?:run_info = )?lm\.\w+\((?:[^\n]*\)$|\n(?:(?!lm\.).*\n)*?\)$(?:\n\),\n.*\n\)$)?)", page, re.MULTILINE
    )
    assert len(calls) == page.count("\nlm.") + page.count("= lm.") == 13
    names = {"lm": lm, "catalog": "main", "schema": "ml", "table_name": "log", "TABLE_NAME": "main.ml.log"}
    for call in calls:
        if call.startswith("lm.create_monitor") and lake.monitors.list():  # each example starts afresh
            run_refreshes(lake.workspace)
            assert lm.list_refreshes("main.ml.log")[-1].state == lm.RefreshState.SUCCESS
            lm.delete_monitor("main.ml.log")
        exec(call, names)
    assert (lake.monitors.list(), lake.tables.exists("main.ml.log_profile_metrics")) == ([], True)


def test_update_changes_only_what_it_is_given(lake, orders):
    from pyspark.sql.types import DoubleType

    created = lm.create_monitor(
        table_name="`main`.`sales`.`orders`",
        profile_type=lm.TimeSeries(timestamp_col="ts", granularities=["1 day"]),
        output_schema_name="main.sales",
        custom_metrics=[lm.Metric("aggregate", "total", ["amount"], "sum(`{{input_column}}`)", DoubleType())],
        schedule=lm.MonitorCronSchedule("0 0 12 * * ?", "PST"),
        notifications=lm.Notifications(on_failure=lm.Destination(["a@example.com"])),
        slicing_exprs=None,
        backfill="all",
    )
    assert (created.status, created.monitor_version) == (lm.MonitorStatus.ACTIVE, 0)
    updated = lm.update_monitor(ORDERS, {"profile_type": lm.Snapshot(), "schedule": None})
    assert (updated.profile_type, updated.schedule, updated.monitor_version) == (lm.Snapshot(), None, 1)
    assert (updated.custom_metrics, updated.notifications) == (created.custom_metrics, created.notifications)
    assert lake.monitors.get(ORDERS).settings.backfill == "all"
    run_refreshes(lake.workspace)
    assert lake.sql(f"SELECT max(total) FROM {updated.profile_metrics_table_name}")[0].to_pylist() == [60]
    with pytest.raises(AlreadyExists, match="RESOURCE_ALREADY_EXISTS"):
        lm.create_monitor(ORDERS, lm.Snapshot(), "main.sales")
    with pytest.raises(InvalidInput, match="slicing_exprs"):
        lm.update_monitor(ORDERS, {"slicing_expr": ["region"]})
