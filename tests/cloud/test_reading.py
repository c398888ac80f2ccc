"""Tables in a bucket read as they do on disk, with few requests that overlap."""

import json
import re

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, write_deltalake

import limno
from limno.errors import InvalidInput, NotFound
from limno.lake import delta, fragments, log, prefetch, storage
from limno.lake.cloud import files
from limno.lake.opening import open_source
from limno.lake.source import Location
from tests.lake.reading import read_all, unordered
from tests.needs import shared


def noise(rows, columns="abcdef"):
    random = np.random.default_rng(0)
    return pa.table({name: random.random(rows) for name in columns})


def test_awkward_names_and_types_read_as_on_disk(s3, tmp_path):
    rows = pa.table({"k": ["x y/z", "é%20:#?", None], "n": [1, None, 3], "s": [{"a": ["p"]}, None, {"a": []}]})
    write_deltalake(tmp_path, rows, partition_by="k")
    uri = s3.upload(tmp_path, f"{s3.bucket()}/my table")
    assert unordered(read_all(open_source(uri))) == unordered(rows)


@pytest.mark.parametrize("feature", ["deletionVector", "columnMapping", "v2Checkpoint"])
def test_tables_that_spark_wrote_read_as_on_disk(s3, feature):
    logs = sorted(shared("delta-tables").rglob("_delta_log"))
    having = [each.parent for each in logs if any(feature in file.read_text() for file in each.glob("*.json"))]
    folder = min((each for each in having if _has_rows(each)), key=lambda each: len(list(each.rglob("*"))))
    uri = s3.upload(folder, f"{s3.bucket()}/t")
    assert unordered(read_all(open_source(uri))) == unordered(read_all(open_source(folder)))


def _has_rows(folder):
    try:
        return bool(open_source(folder).fragments)
    except InvalidInput:
        return False


def test_parquet_and_csv(s3, tmp_path):
    for key in (1, 2):
        (tmp_path / f"f/k={key}").mkdir(parents=True)
        pq.write_table(pa.table({"a": [key * 10]}), tmp_path / f"f/k={key}/part.parquet")
    (tmp_path / "f/_SUCCESS").touch()
    (tmp_path / "empty.csv").touch()
    (tmp_path / "rows.csv").write_text("a;b\n" + "".join(f"{n},5;x{n}\n" for n in range(20_000)))
    root = s3.upload(tmp_path, s3.bucket())
    assert read_all(open_source(f"{root}/f/")).to_pylist() == [{"a": 10, "k": 1}, {"a": 20, "k": 2}]
    assert read_all(open_source(f"{root}/f/k=2/part.parquet")).to_pylist() == [{"a": 20}]
    assert read_all(open_source(f"{root}/rows.csv")) == read_all(open_source(tmp_path / "rows.csv"))
    with pytest.raises(InvalidInput, match="empty"):
        open_source(f"{root}/empty.csv")


def test_a_profile_is_that_of_the_same_table_on_disk(s3, tmp_path):
    for day in range(3):
        times = pa.array(np.arange(500) * 10**8 + day * 86_400 * 10**6, pa.timestamp("us", "UTC"))
        write_deltalake(tmp_path, noise(500, "ab").append_column("ts", times), mode="append")
    remote, local = (limno.profile(place, time="ts") for place in (s3.upload(tmp_path, s3.bucket()), tmp_path))
    assert unordered(remote.profile) == unordered(local.profile)
    assert unordered(remote.drift) == unordered(local.drift)


def test_only_the_needed_columns_are_fetched_and_neighbours_together(s3, proxy, options, tmp_path):
    pq.write_table(rows := noise(50_000), tmp_path / "t.parquet", use_dictionary=False)
    [fragment] = open_source(Location(f"{s3.upload(tmp_path, s3.bucket())}/t.parquet", options)).fragments
    proxy.set()
    assert fragment.read(["f", "a", "b"]) == rows.select(["f", "a", "b"])
    assert len(proxy.requests()) == 2
    assert sum(each["bytes"] for each in proxy.requests()) < 3.01 * 8 * 50_000


def test_a_large_file_comes_in_parts_at_once(s3, proxy, options, tmp_path, monkeypatch):
    monkeypatch.setattr(files, "_PART", 100_000)
    monkeypatch.setattr(fragments, "MAX_ROWS", 20_000)
    pq.write_table(rows := noise(40_000, "ab"), tmp_path / "t.parquet", row_group_size=10_000)
    parts = open_source(Location(f"{s3.upload(tmp_path, s3.bucket())}/t.parquet", options)).fragments
    proxy.set(latency=0.2)
    assert pa.concat_tables(part.read(["a", "b"]) for part in parts) == rows
    assert len(parts) == 2
    assert max(each["at_once"] for each in proxy.requests()) > 1


def test_files_are_fetched_ahead_once_each_and_within_a_budget(s3, proxy, options, tmp_path):
    write_deltalake(tmp_path, pa.table({"k": range(8), "a": range(8), "b": range(8)}), partition_by="k")
    source = open_source(Location(s3.upload(tmp_path, s3.bucket()), options))
    proxy.set(latency=0.2)
    rows = [part.read(["k", "a"]).to_pylist() for part in prefetch.prefetched(source.fragments, ["k", "a"])]
    assert rows == [[{"k": n, "a": n}] for n in range(8)]
    assert len(proxy.requests()) == 2 * 8  # a footer and a column
    assert max(each["at_once"] for each in proxy.requests()) > 1

    proxy.set()
    begun = prefetch.with_head_start(source.fragments, ["a"], source.fragments[0].size)
    assert [bool(part.download) for part in begun] == [True] * 3 + [False] * 5
    assert [part.read(["b"]).to_pylist() for part in begun] == [[{"b": n}] for n in range(8)]


def test_commits_are_fetched_together_and_come_in_order(s3, proxy, options, tmp_path):
    for _ in range(6):
        write_deltalake(tmp_path, noise(1, "a"), mode="append")
    table = Location(s3.upload(tmp_path, s3.bucket()), options)
    proxy.set(latency=0.2)
    assert list(log.commits(table, until=9)) == list(log.commits(Location(str(tmp_path))))
    assert max(each["at_once"] for each in proxy.requests()) > 1
    storage.delete(storage.child(Location(table.uri, s3.options), f"_delta_log/{2:020d}.json"))
    proxy.set()
    with pytest.raises(log.LogCleanedUp, match="Version 2 "):
        list(log.commits(table))


@pytest.mark.parametrize("hint", ["true", "absent", "ahead"])
def test_a_long_log_is_listed_from_its_checkpoint(s3, proxy, options, tmp_path, monkeypatch, hint):
    monkeypatch.setattr(log, "_PAGE", 2)
    for version in range(6):
        write_deltalake(tmp_path, noise(1, "a"), mode="append")
        if version == 4 and hint != "absent":
            DeltaTable(tmp_path).create_checkpoint()
    if hint == "ahead":
        (tmp_path / "_delta_log/_last_checkpoint").write_text(json.dumps({"version": 99}))
    assert log.latest_version(Location(s3.upload(tmp_path, s3.bucket()), options)) == 5
    assert bool(re.search(r"start-after=\S*0004\b", proxy.requests()[-1]["text"])) == (hint == "true")


def test_a_log_is_replayed_again_only_if_it_has_changed(s3, proxy, options, tmp_path):
    table = Location(f"{s3.bucket()}/t", options)
    for folder, mode, values in [("a", "error", [1]), ("b", "error", [2]), ("b", "overwrite", [3])]:
        write_deltalake(tmp_path / folder, pa.table({"n": values}), mode=mode)  # b replaces a, at the same version
        s3.upload(tmp_path / folder, table.uri)
        assert delta.table_metadata(table).id == DeltaTable(tmp_path / folder).metadata().id
        assert read_all(delta.open_delta(table))["n"].to_pylist() == values
        proxy.set()
        assert delta.open_delta(table).table_id == delta.table_metadata(table).id
        assert len(proxy.requests()) == 2
    assert read_all(delta.open_delta(table, 0))["n"].to_pylist() == [2]


def test_what_is_not_there(s3, tmp_path):
    write_deltalake(tmp_path, noise(3))
    uri = s3.upload(tmp_path, f"{s3.bucket()}/table")
    with pytest.raises(NotFound, match="/tab does not exist"):
        open_source(uri.removesuffix("le"))
    with pytest.raises(limno.LimnoError, match=r"NoSuchBucket\)\. Check its name"):
        open_source("s3://no-such-bucket/table")
    with pytest.raises(InvalidInput, match="Use a path, s3://"):
        open_source("hdfs://127.0.0.1/table")
    [fragment] = open_source(uri).fragments
    storage.delete(fragment.file)
    with pytest.raises(NotFound, match="vacuumed"):
        fragment.read(["a"])
