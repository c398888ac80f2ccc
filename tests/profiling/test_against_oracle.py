"""Every row and number of both tables, against independent answers."""

from datetime import UTC, datetime

import numpy as np
import pyarrow as pa
import pytest

import limno
from limno.stats.metrics.drift import DISTANCES
from limno.stats.metrics.profile import PROFILE_METRICS
from tests import oracle
from tests.samples import awkward_table, flat_rows

SLICES = {
    "region": lambda row: row["region"],
    "small > 0": lambda row: None if row["small"] is None else row["small"] > 0,
}
PROFILED = [metric.name for metric in PROFILE_METRICS]


def by_window(rows, granularities, zone):
    windows = {}
    for granularity in granularities:
        for row in rows:
            windows.setdefault((granularity, *oracle.window(row["ts"], granularity, zone)), []).append(row)
    return windows


def window_of(row, column="window"):
    return row[column] and (row["granularity"], row[column]["start"], row[column]["end"])


def expected_profile(members, name, types, zone):
    if name != ":table":
        return oracle.profile([member[name] for member in members], types[name], zone)
    return {"count": len(members), "non_null_columns": [c for c in types if any(m[c] is not None for m in members)]}


@pytest.mark.parametrize(
    ("seed", "rows", "start", "granularities", "zone", "slices", "model"),
    [
        (1, 120, datetime(2025, 3, 8, tzinfo=UTC), ["1 day"], "America/New_York", SLICES, None),
        (2, 100, datetime(2025, 10, 25, tzinfo=UTC), ["1 day", "1 week"], "Europe/Berlin", {}, "version"),
        (3, 25, datetime(2024, 12, 30, tzinfo=UTC), ["1 hour", "1 month", "1 year"], "Asia/Kolkata", {}, None),
        (4, 2500, datetime(2025, 6, 1, tzinfo=UTC), ["1 day"], "UTC", {}, None),
        (
            5,
            40,
            datetime(2018, 11, 3, tzinfo=UTC),
            ["1 day"],
            "America/Sao_Paulo",
            {"region": SLICES["region"]},
            "version",
        ),
    ],
)
def test_every_row_of_a_time_series(seed, rows, start, granularities, zone, slices, model):
    table, baseline = awkward_table(seed, rows, start), awkward_table(seed + 100, rows // 2)
    result = limno.profile(
        table,
        time="ts",
        granularities=granularities,
        timezone=zone,
        slices=list(slices),
        model_id=model,
        baseline=baseline,
    )
    source_rows, types = flat_rows(table)
    windows = by_window(source_rows, granularities, zone) | {None: flat_rows(baseline)[0]}
    groups = {
        (window, *key): members
        for window, own in windows.items()
        for key, members in oracle.groups(own, slices, model).items()
    }

    def key_of(row, column="window"):
        return window_of(row, column), row["slice_key"], row["slice_value"], row[model or "model_id"]

    profile = {(*key_of(row), row["column_name"]): row for row in result.profile.to_pylist()}
    assert len(profile) == len(result.profile)
    assert set(profile) == {(*key, name) for key in groups for name in [":table", *types]}
    for (*key, name), row in profile.items():
        oracle.assert_row(row, expected_profile(groups[tuple(key)], name, types, zone), PROFILED)
        assert row["log_type"] == ("INPUT" if key[0] else "BASELINE")

    ending_at = {(window[0], window[2]): window for window in windows if window}
    pairs = {(key, (None, *key[1:])) for key in groups if key[0]}
    pairs |= {(key, (ending_at[key[0][:2]], *key[1:])) for key in groups if key[0] and key[0][:2] in ending_at}
    drift = result.drift.to_pylist()
    assert sorted(repr((key_of(row), key_of(row, "window_cmp"), row["column_name"])) for row in drift) == sorted(
        repr((key_of(profile[*key, name]), key_of(profile[*other, name]), name))
        for key, other in pairs
        if other in groups
        for name in [":table", *types]
    )
    for row in drift:
        name, sides = row["column_name"], (key_of(row), key_of(row, "window_cmp"))
        assert row["drift_type"] == ("CONSECUTIVE" if row["window_cmp"] else "BASELINE")
        current, other = (profile[*side, name] for side in sides)
        for metric in ("count", "avg", "percent_null", "percent_zeros", "percent_distinct"):
            difference = None if None in (current[metric], other[metric]) else current[metric] - other[metric]
            assert row[f"{metric}_delta"] == difference
        if name == ":table":
            ours, theirs = set(current["non_null_columns"]), set(other["non_null_columns"])
            assert row["non_null_columns_delta"] == {"added": len(ours - theirs), "missing": len(theirs - ours)}
        else:
            values = ([member[name] for member in groups[side]] for side in sides)
            oracle.assert_row(row, oracle.drift(*values, types[name]), [metric.name for metric in DISTANCES])


def shapes(random, size):
    normal = random.normal(size=size)
    return {
        "normal": normal,
        "shifted": normal + random.random() / 10,
        "sorted": np.sort(normal),
        "reversed": np.sort(normal)[::-1],
        "equal": np.full(size, 7.25),
        "ties": normal.round(1),
        "far_outlier": np.append(normal[1:], -1e18),
        "clusters": random.integers(0, 2, size) * 1e12 + normal,
        "nested_clusters": 2.0 ** -random.integers(0, 200, size) + normal * 1e-70,
        "tiny": normal * 1e-200,
        "giant": normal * 1e200,
        "with_infinities": np.where(random.random(size) < 0.02, np.inf * normal, normal),
        "integers": random.integers(-(2**40), 2**40, size),
        "skewed_text": (random.zipf(1.2, size) % 3000).astype(str),
        "ids": np.char.add("request-", random.permutation(10 * size)[:size].astype(str)),
        "flooded_ids": np.where(
            random.random(size) < random.random() / 5, "0", random.integers(0, 10**9, size).astype(str)
        ),
    }


@pytest.mark.parametrize(("size", "baseline_size"), [(6000, 6000), (9000, 150), (40, 12_000), (1, 1)])
def test_distributions_of_every_shape(size, baseline_size):
    random = np.random.default_rng(size)
    table, baseline = pa.table(shapes(random, size)), pa.table(shapes(random, baseline_size))
    result = limno.profile(table, baseline=baseline)
    for row in result.profile.to_pylist():
        if (name := row["column_name"]) != ":table" and row["log_type"] == "INPUT":
            oracle.assert_row(row, oracle.profile(table[name].to_pylist(), table[name].type), PROFILED)
    for row in result.drift.to_pylist():
        if (name := row["column_name"]) != ":table":
            expected = oracle.drift(table[name].to_pylist(), baseline[name].to_pylist(), table[name].type)
            oracle.assert_row(row, expected, [metric.name for metric in DISTANCES])


def test_numbers_of_any_type_compare_and_names_ignore_case():
    table = pa.table(
        {"A": pa.array([1, 2, 2, 5], pa.int8()), "b": [1, 2, 3, 4], "c": ["1", "2", "3", "4"], "new": [1] * 4}
    )
    baseline = pa.table({"a": [2, 9, 9], "b": [1.5, 2.0, 8.0], "c": [1, 2, 3], "gone": [1] * 3, "gone_too": [1] * 3})
    drift = {row["column_name"]: row for row in limno.profile(table, baseline=baseline).drift.to_pylist()}
    assert set(drift) == {":table", "A", "b", "c"}
    assert drift[":table"]["non_null_columns_delta"] == {"added": 1, "missing": 2}
    for name in "Ab":
        expected = oracle.drift(
            table[name].to_pylist(), baseline[name.lower()].to_pylist(), table[name].type, baseline[name.lower()].type
        )
        oracle.assert_row(drift[name], expected, [metric.name for metric in DISTANCES])
    oracle.assert_row(drift["c"], {"count_delta": 1}, ["count_delta", *(metric.name for metric in DISTANCES)])


def test_each_window_keeps_its_hundred_most_frequent_slice_values():
    random = np.random.default_rng(0)
    table = pa.table(
        {
            "ts": pa.array(random.integers(0, 3, 3000).astype("datetime64[D]")),
            "shop": pa.array(random.integers(0, 160, 3000), mask=random.random(3000) < 0.05),
        }
    )
    rows = limno.profile(table, time="ts", slices=["shop"]).profile.to_pylist()
    found = {
        (row["window"]["start"].date(), row["slice_value"]): row["count"]
        for row in rows
        if row["slice_key"] and row["column_name"] == ":table"
    }
    expected = {}
    for day in set(table["ts"].to_pylist()):
        own = oracle.groups([row for row in table.to_pylist() if row["ts"] == day], {"shop": lambda row: row["shop"]})
        expected |= {(day, value): len(members) for (key, value, _), members in own.items() if key}
    assert len(found) == 300
    assert found == expected


def test_a_model_that_the_baseline_lacks_is_compared_with_all_of_it():
    table = pa.table({"Model": ["old", "new", "new", "new"], "x": [1.0, 2.0, 3.0, 4.0]})
    baseline = pa.table({"model": ["old", "old", "older"], "x": [1.0, 2.0, 30.0]})
    drift = limno.profile(table, baseline=baseline, model_id="model").drift.to_pylist()
    assert {row["Model"]: row["avg_delta"] for row in drift if row["column_name"] == "x"} == {
        "*": -8.5,
        "old": -0.5,
        "new": -8,
    }
