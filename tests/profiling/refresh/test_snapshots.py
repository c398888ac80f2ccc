import numpy as np
import pyarrow as pa
import pytest
from scipy import stats

import limno
from limno.profiling.refresh import checkpoint
from tests.profiling.refresh.monitored import Monitored, rows
from tests.samples import awkward_table, comparable

DIFFERENCES = ("window", "window_cmp", "drift_type", "monitor_version")


def instants(monitored, name="profile"):
    return sorted({window["start"] for window in monitored.metrics(name)["window"].to_pylist() if window})


def test_a_snapshot_drifts_against_the_last_one_after_a_vacuum(tmp_path):
    growth = {
        "name": "growth",
        "type": "drift",
        "input_columns": ["normal"],
        "definition": "{{current_df}}.quantiles[900] - {{base_df}}.quantiles[900]",
    }
    settings = {"slices": ["region"], "model_id": "version", "metrics": [growth]}
    monitored, first, second = Monitored(tmp_path, settings), awkward_table(1, 200), awkward_table(2, 300)
    monitored.append(first)
    monitored.refresh()
    monitored.append(second, mode="overwrite")
    monitored.table.vacuum(0, dry_run=False, enforce_retention_duration=False)
    monitored.refresh()
    drift = monitored.metrics("drift")
    assert comparable(drift, DIFFERENCES) == comparable(
        limno.profile(second, baseline=first, **settings).drift, DIFFERENCES
    )
    assert {(row["window_cmp"]["end"], row["window"]["start"]) for row in drift.to_pylist()} == {
        tuple(instants(monitored))
    }


@pytest.mark.parametrize("is_view", [False, True])
def test_an_unchanged_table_adds_no_window(tmp_path, is_view):
    monitored = Monitored(tmp_path, {})

    def refresh(**options):
        return monitored.refresh(pa.table(monitored.table.scan()) if is_view else None, **options)

    for number in range(2):
        monitored.append(rows([number]))
        refresh()
    taken, drift = instants(monitored), comparable(monitored.metrics("drift"))
    monitored.table.optimize.compact()
    assert (refresh().windows, refresh(full=True).windows) == (0, 1)
    assert (instants(monitored), comparable(monitored.metrics("drift"))) == (taken, drift)
    monitored.baseline = rows([5])
    refresh()
    assert instants(monitored) == taken
    assert monitored.metrics("drift")["drift_type"].value_counts().field("counts").to_pylist() == [8, 8]
    refresh(purge=True)
    assert len(instants(monitored)) == 1


def test_a_retry_reuses_the_instant_and_version(tmp_path, monkeypatch):
    monitored = Monitored(tmp_path, {})
    monitored.append(rows([0]))
    save = checkpoint.save
    monkeypatch.setattr(checkpoint, "save", lambda state, folder: save(state, folder) if state.pending else 1 / 0)
    with pytest.raises(ZeroDivisionError):
        monitored.refresh()
    monkeypatch.undo()
    interrupted = monitored.now
    monitored.append(rows([1]))
    assert monitored.refresh().windows == 2
    found = [
        (row["window"]["start"], row["count"])
        for row in monitored.metrics().to_pylist()
        if row["column_name"] == ":table"
    ]
    assert sorted(found) == [(interrupted, 24), (monitored.now, 48)]


def test_large_distributions_are_stored_thinned_within_bounds(tmp_path):
    def table(seed, size=130_000):
        random = np.random.default_rng(seed)
        x = np.where(random.random(size) < 0.1, 1.0, random.lognormal(seed / 50, 1, size))
        ids = np.where(random.random(size) < 0.06 * seed, "0", random.integers(0, 10**12, size).astype(str))
        return pa.table({"x": x, "id": ids, "few": random.integers(0, 9, size)})

    monitored = Monitored(tmp_path, {})
    for seed in (1, 2):
        monitored.append(table(seed), mode="overwrite")
        monitored.refresh()
    drift = {row["column_name"]: row for row in monitored.metrics("drift").to_pylist()}
    exact = {row["column_name"]: row for row in limno.profile(table(2), baseline=table(1)).drift.to_pylist()}
    assert {name for name, row in drift.items() if not row["is_exact"]} == {"x", "id"}
    assert drift["x"]["ks_test"]["statistic"] == pytest.approx(
        stats.ks_2samp(table(1)["x"], table(2)["x"]).statistic, abs=1e-4
    )
    assert drift["x"]["wasserstein_distance"] == pytest.approx(exact["x"]["wasserstein_distance"], rel=0.01)
    for metric in ("js_distance", "tv_distance", "percent_distinct_delta"):
        assert drift["id"][metric] == pytest.approx(exact["id"][metric])
    assert sum(path.stat().st_size for path in (tmp_path / "state").rglob("*")) < 1_200_000
