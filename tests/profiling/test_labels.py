from datetime import timedelta
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from deltalake import DeltaTable, write_deltalake

import limno
from limno.errors import InvalidInput, PermissionDenied
from limno.workspace import commit_marks
from tests.profiling.refresh.monitored import INFERENCE, day, rows
from tests.samples import comparable
from tests.workspace.fixtures import lake, run_refreshes, user_with, workspace  # noqa: F401

SETTINGS = INFERENCE | {"granularities": ["1 day"]}


def test_joined_labels_give_the_rows_of_a_table_that_has_them(monkeypatch, tmp_path):
    monkeypatch.setattr("limno.profiling.labels._ROWS_AT_ONCE", 30)
    table = rows(range(4))
    known = table.filter(table["y"].is_valid()).select(["id", "region", "y"])
    for part in (known, known.slice(0, 20), rows([9]).select(known.column_names)):  # repeats, and strangers
        write_deltalake(tmp_path / "labels", part.set_column(0, "ID", part["id"].cast(pa.string())), mode="append")
    write_deltalake(tmp_path / "log", table.drop_columns("y"), partition_by=["version"])
    joined = limno.profile(tmp_path / "log", labels=tmp_path / "labels", label_key=["id", "region"], **SETTINGS)
    assert comparable(joined.profile) == comparable(limno.profile(table, **SETTINGS).profile)


def labels_of(log, labels):
    log = pa.table({"p": np.arange(len(log["id"])), **log})
    row = limno.profile(
        log, labels=pa.table(labels), label_key="id", problem="classification", prediction="p", label="y"
    ).profile.to_pylist()[0]
    assert row["count"] == len(log)
    return {int(cell["prediction"]): cell["label"] for cell in row["confusion_matrix"] or ()}


def test_the_latest_label_of_a_key_counts():
    labels = {
        "id": [1, 1, 1, 2, 2, None],
        "y": ["late", "soon", None, "a", "b", "nobody's"],
        "at": [day(2), day(1), day(3), day(1), day(1), day(1)],
    }
    assert labels_of({"id": [1, 2, 3, None, 1]}, labels) == {0: "late", 1: "b", 4: "late"}


def test_a_label_in_the_log_counts_until_another_comes():
    assert labels_of({"id": [1, 2, 3], "y": [7.0, 7.0, None]}, {"id": [2.0], "y": [8]}) == {0: "7", 1: "8"}


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (["12345678901234", "1"], [12345678901234.0]),
        (["100", "1"], [Decimal("100.00")]),
        ([0.5, 5.0], [Decimal("0.50")]),
        ([2**60, 2**60 + 1], [2.0**60]),
        ([day(1), day(2)], [day(1).replace(tzinfo=None)]),
    ],
)
def test_keys_match_by_value_whatever_their_types(ours, theirs):
    assert labels_of({"id": ours}, {"id": theirs, "y": [7]}) == {0: "7"}


def test_a_key_of_several_columns_may_hold_bytes():
    log = pa.table({"id": [b"\xff", b"\xff"], "part": [1, 2], "p": [1, 1]})
    labels = log.slice(1).rename_columns({"p": "y"})
    found = limno.profile(log, labels=labels, label_key=["id", "part"], problem="regression", prediction="p", label="y")
    assert found.profile["label_coverage"][0].as_py() == 50


def test_dates_say_which_label_is_the_latest_and_nan_is_none():
    labels = {"id": [1, 1], "y": [0, 1], "on": [day(2).date(), day(1).date()]}
    assert labels_of({"id": [1, 2], "y": [np.nan, np.nan]}, labels) == {0: "0"}


def test_an_empty_table_of_labels():
    assert labels_of({"id": [1]}, {"id": pa.array([], pa.int32()), "y": pa.array([], pa.bool_())}) == {}


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"label_key": None}, "go together"),
        ({"labels": None}, "go together"),
        ({"label_key": "idd"}, "Did you mean 'id'"),
        ({"label": "truth"}, "no column 'truth'"),
    ],
)
def test_settings_that_cannot_work(settings, words):
    with pytest.raises(InvalidInput, match=words):
        limno.profile(rows([0]), **SETTINGS | {"labels": rows([0]), "label_key": "id"} | settings)


def test_late_labels_recompute_just_their_windows(lake, workspace, tmp_path):  # noqa: F811
    log = rows(range(5))

    def label(number):
        own = log.filter((pc.field("ts") >= day(number)) & (pc.field("ts") < day(number) + timedelta(hours=12)))
        write_deltalake(tmp_path / "labels", pa.table({"id": own["id"], "y": own["p"]}), mode="append")

    def windows_recomputed():
        commit_marks.queue_changed(workspace.store)
        run_refreshes(workspace)
        return lake.refreshes.list("main.ml.log")[0].windows

    def coverage():
        query = """SELECT label_coverage FROM main.ml.log_profile_metrics
            WHERE column_name = ':table' AND slice_key IS NULL AND version = '*' ORDER BY window"""
        return lake.sql(query).column(0).to_pylist()

    write_deltalake(tmp_path / "log", log.drop_columns("y"))
    label(0)
    for name in ("log", "labels"):
        lake.tables.add(f"main.ml.{name}", str(tmp_path / name))
    settings = SETTINGS | {"labels": "main.ml.labels", "label_key": "id", "backfill": "all", "refresh_on_commit": True}
    stranger = user_with(
        lake,
        "stranger",
        ("USE_CATALOG", "main"),
        ("USE_SCHEMA,CREATE_TABLE", "main.ml"),
        ("SELECT,MANAGE", "main.ml.log"),
    )
    with pytest.raises(PermissionDenied):
        stranger.monitors.create("main.ml.log", **settings)
    lake.monitors.create("main.ml.log", **settings)
    assert (windows_recomputed(), coverage()) == (5, [50, 0, 0, 0, 0])
    label(3)
    label(3)
    assert (windows_recomputed(), coverage()) == (1, [50, 0, 0, 50, 0])
    DeltaTable(tmp_path / "labels").restore(0)
    DeltaTable(tmp_path / "labels").vacuum(0, dry_run=False, enforce_retention_duration=False)
    assert (windows_recomputed(), coverage()) == (5, [50, 0, 0, 0, 0])
