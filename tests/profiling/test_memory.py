"""Windows and baselines that are larger than a task's memory."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import limno
from limno.errors import InvalidInput, LimitExceeded
from limno.profiling import executor, machine
from limno.profiling.budget import Budget
from tests.profiling.refresh.monitored import Monitored, rows
from tests.samples import comparable

SIZE = 60_000
MODEL = {"problem": "regression", "prediction": "heavy_tail", "label": "odd", "slices": ["region"]}


def large_table(seed):
    random = np.random.default_rng(seed)
    normal = random.normal(seed / 10, 1, SIZE)
    return pa.table(
        {
            "region": random.choice(["north", "south", "tiny"], SIZE, p=[0.7, 0.299, 0.001]),
            "heavy_tail": np.exp(2 * normal),
            "odd": pa.array(
                np.where(random.random(SIZE) < 0.2, random.choice([0, 1.5, np.nan], SIZE), normal),
                mask=random.random(SIZE) < 0.1,
            ),
            "infinite": np.where(random.random(SIZE) < 0.001, np.inf * normal, 1e9 + normal),
            "huge": 2**62 + random.integers(0, 10**6, SIZE),
            "few": random.integers(0, 50, SIZE),
            "at": pa.array(random.integers(0, 10**15, SIZE), pa.timestamp("us", "UTC")),
            "id": np.where(
                random.random(SIZE) < 0.3,
                (random.zipf(1.5 + seed, SIZE) % 500).astype(str),
                random.integers(0, 10**12, SIZE).astype(str),
            ),
            "pair": pa.ListArray.from_arrays(np.arange(SIZE + 1, dtype=np.int32), normal.round(4)),
        }
    )


def in_files(folder, table):
    folder.mkdir()
    for start in range(0, len(table), 10_000):
        pq.write_table(table.slice(start, 10_000), folder / f"{start}.parquet")
    return folder


def squeeze(monkeypatch):
    usual = Budget.of
    monkeypatch.setattr(
        Budget, "of", lambda *arguments: replace(usual(*arguments), unsplit_rows=20_000, working=3_000_000)
    )
    monkeypatch.setattr(executor, "KEPT_SHARE", 0)


def test_profiles_stay_exact_and_drift_within_its_bounds(tmp_path, monkeypatch):
    source, baseline = in_files(tmp_path / "source", large_table(0)), in_files(tmp_path / "baseline", large_table(1))
    exact = limno.profile(source, baseline=baseline, **MODEL)
    squeeze(monkeypatch)
    monkeypatch.setattr("limno.stats.thinning._TAIL", 100)
    squeezed = limno.profile(source, baseline=baseline, out=tmp_path / "out", **MODEL)
    for ours, theirs in zip(
        squeezed.profile.drop_columns("window").to_pylist(), exact.profile.to_pylist(), strict=True
    ):
        assert ours == {
            name: pytest.approx(theirs[name], rel=1e-12) if isinstance(value, float) else theirs[name]
            for name, value in ours.items()
        }
    thinned = set()
    for ours, theirs in zip(squeezed.drift.to_pylist(), exact.drift.to_pylist(), strict=True):
        thinned |= set() if ours["is_exact"] else {(ours["column_name"], ours["slice_value"])}
        allowed = 1e-12 if ours["is_exact"] else 1e-4
        if theirs["ks_test"]:
            assert ours["ks_test"]["statistic"] == pytest.approx(theirs["ks_test"]["statistic"], abs=allowed)
        for metric in ("wasserstein_distance", "population_stability_index", "js_distance", "tv_distance"):
            assert ours[metric] == (theirs[metric] and pytest.approx(theirs[metric], rel=100 * allowed))
    assert thinned >= {("heavy_tail", None), ("id", None)}
    assert not [name for name, value in thinned if value == "tiny" or name in ("few", "region")]
    assert not list((tmp_path / "out").rglob("*.arrow"))


def test_probabilities_of_a_window_too_large_are_sampled_and_say_so(tmp_path, monkeypatch):
    random = np.random.default_rng(0)
    score = random.random(SIZE)
    source = in_files(
        tmp_path / "source", pa.table({"score": score, "p": score > 0.5, "y": random.random(SIZE) < score})
    )
    settings = {"problem": "classification", "prediction": "p", "label": "y", "proba": "score"}
    exact = limno.profile(source, **settings).profile.to_pylist()[0]
    squeeze(monkeypatch)
    sampled = limno.profile(source, **settings).profile.to_pylist()[0]
    assert (sampled["is_exact"], sampled["confusion_matrix"]) == (False, exact["confusion_matrix"])
    assert sampled["roc_auc_score"]["one_vs_one"] == pytest.approx(exact["roc_auc_score"]["one_vs_one"], abs=0.01)


def test_what_a_monitor_keeps_can_stay_on_disk(tmp_path, monkeypatch):
    def drift(folder):
        monitored = Monitored(tmp_path / folder, {"slices": ["region"]}, rows([9]))
        for number in range(2):
            monitored.append(rows([number]))
            monitored.refresh()
        return comparable(monitored.metrics("drift"))

    in_memory = drift("in_memory")
    squeeze(monkeypatch)
    assert drift("on_disk") == in_memory


def test_custom_aggregates_stream_through_a_window_too_large(tmp_path, monkeypatch):
    definitions = {"rows": "count(*)", "middle": "median(heavy_tail)", "longest": "max(length(id))"}
    metrics = [{"name": name, "type": "aggregate", "definition": text} for name, text in definitions.items()]
    source, settings = in_files(tmp_path / "source", large_table(0)), {"slices": ["region"], "metrics": metrics}
    exact = limno.profile(source, **settings).profile.select(list(definitions))
    squeeze(monkeypatch)
    assert limno.profile(source, **settings).profile.select(list(definitions)) == exact
    hoarding = {"name": "hoard", "type": "aggregate", "definition": "size(collect_list(repeat(id, 200)))"}
    with pytest.raises(LimitExceeded, match=r"hoard.*memory"):
        limno.profile(source, metrics=[hoarding])


@pytest.mark.parametrize(
    ("settings", "words"),
    [({"memory": "2"}, "like 2GB"), ({"memory": "100MB"}, "at least 750MB"), ({"executor": "spark"}, "local, ray")],
)
def test_resources_that_cannot_work(settings, words):
    with pytest.raises(InvalidInput, match=words):
        limno.profile(rows([0]), **settings)


def test_a_containers_limits_count(tmp_path, monkeypatch):
    monkeypatch.setattr(machine, "_CONTROL_GROUPS", tmp_path)
    (tmp_path / "memory.max").write_text("max\n")
    assert machine.memory_size() > 10**9
    (tmp_path / "memory.max").write_text("999000000\n")
    (tmp_path / "cpu.max").write_text("50000 100000\n")
    assert (machine.memory_size(), machine.core_count()) == (999_000_000, 1)
