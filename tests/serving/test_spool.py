"""The spool, and its way into the payload table."""

import shutil

import pyarrow as pa
import pytest
from deltalake import DeltaTable

from limno.lake.source import Location
from limno.lake.writing import commit
from limno.payloads.payload_table import SCHEMA, ship
from limno.payloads.spool import Exchange, Spool, segments, taking
from limno.workspace.payload_logs import ship_all, spool_folder
from limno.workspace.unpacking_runs import catch_up


@pytest.fixture
def table(tmp_path):
    commit(location := Location(str(tmp_path / "table")), SCHEMA)
    return location


def exchange(number):
    return Exchange(1_800_000_000_000 + number, 3, 200, f"id{number}", "churn", "v1", "åsa", b'{"a":\n1}', b"{}")


def spooled(folder, *numbers):
    spool = Spool(folder)
    for number in numbers:
        spool.append(exchange(number))
    return spool


def ids_in(table):
    return sorted(pa.table(DeltaTable(table.uri).scan())["databricks_request_id"].to_pylist())


def test_a_segment_cut_anywhere_gives_its_whole_records(tmp_path):
    spooled(tmp_path, 1, 2).seal()
    (path,) = segments(tmp_path)
    content = path.read_bytes()
    for length in range(len(content) + 1):
        for rest in (b"", bytes(200)):  # after a power cut, a file may end in zeros
            path.write_bytes(content[:length] + rest)
            with taking([path]) as found:
                assert found == [exchange(1), exchange(2)][: 2 * length // len(content)]


def test_a_segment_waits_until_it_is_sealed(tmp_path, table):
    spool = spooled(folder := tmp_path / "spool", 1, 2)
    assert ship(folder, table) == 0
    spool.seal()
    assert (ship(folder, table), segments(folder)) == (2, [])


def test_a_crash_between_the_commit_and_the_deletion_doubles_nothing(tmp_path, table):
    spooled(folder := tmp_path / "spool", 1, 2).seal()
    shutil.copytree(folder, tmp_path / "copy")
    ship(folder, table)
    spooled(tmp_path / "copy", 3).seal()
    assert ship(tmp_path / "copy", table) == 1
    assert ids_in(table) == ["id1", "id2", "id3"]


def test_small_files_are_merged(tmp_path, table):
    for number in range(35):
        spooled(tmp_path / "spool", number).seal()
        ship(tmp_path / "spool", table)
    assert len(DeltaTable(table.uri).file_uris()) < 10
    assert ids_in(table) == sorted(f"id{number}" for number in range(35))


def test_the_tables_may_be_in_a_bucket(lake, model, s3):
    lake.schemas.add("main.serving", storage=s3.bucket(), storage_options=s3.options)
    table = lake.tables.get(lake.endpoints.create("churn", {"v1": model.url}, monitor=False).payload_table)
    spool = Spool(spool_folder(lake.workspace, table.id))
    spool.append(exchange(1)._replace(request=b'{"inputs": [4]}', response=b'{"predictions": [5]}'))
    spool.seal()
    assert (ship_all(lake.workspace), catch_up(lake.workspace, table.id), table.location[:5]) == (1, 1, "s3://")
    assert lake.sql("SELECT input, predictions FROM main.serving.churn_unpacked").to_pylist() == [
        {"input": 4, "predictions": 5}
    ]
