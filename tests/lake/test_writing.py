import pickle
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from limno.errors import InvalidState, LimnoError, NotFound
from limno.lake import delta, log
from limno.lake.delta import open_delta
from limno.lake.opening import open_source
from limno.lake.source import Location
from limno.lake.upkeep import discard, tidy
from limno.lake.writing import CommitConflict, commit, write_file
from tests.lake.reading import read_all, unordered


@pytest.fixture
def place(tmp_path):
    return Location(str(tmp_path / "new folder" / "100% #1"))


def metrics(day, **more):
    start = datetime(2026, 1, day, 0, 0, 0, 123456, tzinfo=UTC)
    columns = {"window": [{"start": start}] * 2, "key": ["a", None], "quantiles": [[1.0, 2.0], None]}
    return pa.table(columns | {"net amount": [1, 2], "unit.price": [0.5, None]} | more)


def append(place, table, **options):
    file = pickle.loads(pickle.dumps(write_file(place, table)))
    return file, commit(place, table.schema, [file], **options)


def scan(place, **options):
    return pa.table(delta.load(place).scan(**options))


def test_files_are_swapped_in_one_commit_that_other_readers_understand(place):
    first, version = append(place, metrics(1), properties={"limno.format": "1"})
    assert version == 1
    append(place, metrics(2))
    third, version = append(place, metrics(3), remove=[first.path], metadata={"refresh": 7}, read_version=2)

    expected = unordered(pa.concat_tables([metrics(2), metrics(3)]))
    assert unordered(read_all(open_delta(place))) == unordered(scan(place)) == expected
    [last] = log.commits(place, 2)
    assert (version, last.version, last.info["refresh"], last.changes_data) == (3, 3, 7, True)
    assert [file.identity for file in last.added + last.removed] == [third.path, first.path]
    assert delta.table_metadata(place).properties == {"limno.format": "1"}
    assert delta.load(place).protocol().min_reader_version == 1


def test_readers_skip_files_by_window_and_key(place, tmp_path):
    first, _ = append(place, metrics(1))
    second, _ = append(place, metrics(2))
    chunks = pq.read_metadata(f"{place.uri}/{second.path}").row_group(0)
    assert [chunks.column(index).is_stats_set for index in range(3)] == [True, True, False]
    assert [chunks.column(index).compression for index in range(3)] == ["ZSTD", "ZSTD", "SNAPPY"]
    starts = {part.identity: part.bounds(("window", "start")) for part in open_delta(place).fragments}
    assert (starts[first.path].low.day, starts[second.path].high.day) == (1, 2)
    next(tmp_path.rglob(first.path)).unlink()
    assert scan(place, predicate="\"window\"['start'] >= '2026-01-02T00:00:00.123456Z'").num_rows == 2


def test_new_columns_are_added_and_a_new_type_needs_an_overwrite(place):
    append(place, metrics(1))
    append(place, metrics(2, **{"my metric": [1, 2]}), properties={"limno.owner": "m"})
    assert sorted(scan(place)["my metric"].to_pylist(), key=str) == [1, 2, None, None]
    assert delta.table_metadata(place).properties == {"limno.owner": "m"}
    table_id, retyped = open_delta(place).table_id, metrics(3, **{"my metric": ["x", "y"]}).drop_columns("key")
    with pytest.raises(InvalidState, match="my metric"):
        append(place, retyped)
    _, version = append(place, retyped, overwrite=True)
    source = open_delta(place)
    assert (unordered(read_all(source)), source.table_id, source.version) == (unordered(retyped), table_id, version)
    assert delta.table_metadata(place).properties == {"limno.owner": "m"}


def test_a_table_may_have_no_files(place):
    assert commit(place, metrics(1).schema) == 0
    assert read_all(open_delta(place)).schema.names == metrics(1).schema.names
    file, _ = append(place, metrics(1))
    commit(place, metrics(1).schema, remove=[file.path])
    assert not open_delta(place).fragments
    assert commit(place, metrics(1).schema, metadata={"nothing": "new"}) == log.latest_version(place)


def test_a_first_commit_that_was_killed_leaves_no_table_and_no_obstacle(place):
    write_file(place, metrics(1))
    Path(place.uri, "_delta_log").mkdir()
    Path(place.uri, "_delta_log", f"{0:020d}.json#1").touch()
    with pytest.raises(NotFound, match="no Delta table"):
        open_source(place)
    assert append(place, metrics(2), read_version=-1)[1] == 0
    assert read_all(open_source(place)) == metrics(2)


def test_a_compaction_changes_no_data(place):
    first, _ = append(place, metrics(1))
    append(place, metrics(1), remove=[first.path], data_change=False)
    assert [each.changes_data for each in log.commits(place)] == [True, False]


@pytest.mark.parametrize("version", [-1, 0])
def test_of_racing_writers_exactly_one_commits(place, version):
    if version == 0:
        append(place, metrics(1))

    def attempt(day):
        try:
            return append(place, metrics(day), read_version=version)
        except CommitConflict:
            return None

    with ThreadPoolExecutor(6) as pool:
        [winner] = filter(None, pool.map(attempt, range(2, 8)))
    assert winner[1] == log.latest_version(place) == version + 1
    assert scan(place).num_rows == 2 * (version + 2)


def test_a_folder_that_cannot_be_written_is_named(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(LimnoError, match=r"Could not write to .*file/table"):
        write_file(Location(str(tmp_path / "file" / "table")), metrics(1))


def test_tidying_keeps_what_recent_versions_need_and_drops_the_rest(place):
    files = [append(place, metrics(1))[0]]
    for _ in range(23):
        files.append(append(place, metrics(2), remove=[files[-1].path])[0])
    write_file(place, metrics(3))  # by a writer that was killed
    discard(place, [write_file(place, metrics(4))])
    notes = Path(place.uri, "notes.parquet")
    notes.touch()

    assert tidy(place) == 0
    assert read_all(open_delta(place, 0)) == metrics(1)
    assert tidy(place, now=datetime.now(UTC) + timedelta(hours=2)) == 24
    assert {path.name for path in Path(place.uri).glob("*.parquet")} == {files[-1].path, notes.name}
    assert log.earliest_version(place) == 23
    assert append(place, metrics(5))[1] == 24
    assert scan(place).num_rows == 4
    with pytest.raises(log.LogCleanedUp):
        open_delta(place, 3)
    with pytest.raises(log.LogCleanedUp):
        list(log.commits(place, 3))
