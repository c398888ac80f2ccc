import pytest

from limno.errors import AlreadyExists, InvalidInput, InvalidState, NotFound
from tests.workspace.fixtures import ORDERS, write_orders


def names(things):
    return [thing.full_name for thing in things]


def test_a_table_is_found_by_any_spelling_or_its_id(lake, orders):
    table = lake.tables.get("`Main`.SALES.`orders`")
    assert (table.full_name, table.location, table.schema_name) == (ORDERS, str(orders), "sales")
    assert lake.tables.get(table.id) == table
    assert lake.schemas.get(table.schema_id).full_name == "main.sales"
    columns = [(column.name, column.type) for column in lake.tables.columns(ORDERS)]
    assert columns == [("ts", "timestamp"), ("region", "string"), ("amount", "double")]


@pytest.mark.parametrize(
    ("name", "code", "hint"),
    [
        ("main.sales.ordres", "TABLE_DOES_NOT_EXIST", ORDERS),
        ("main.sale.orders", "SCHEMA_DOES_NOT_EXIST", "main.sales"),
        ("mian.sales.orders", "CATALOG_DOES_NOT_EXIST", "main"),
    ],
)
def test_the_missing_part_is_named(lake, orders, name, code, hint):
    with pytest.raises(NotFound, match=f"Did you mean '{hint}'") as caught:
        lake.tables.get(name)
    assert caught.value.code == code


@pytest.mark.parametrize("name", ["orders", "main.sales.", "main.sales.a b", "main.sales.a/b", "system.x.y"])
def test_bad_names_are_refused(lake, orders, name):
    with pytest.raises(InvalidInput):
        lake.tables.add(name, orders)


def test_a_bad_location_or_a_taken_name_adds_nothing(lake, orders, tmp_path):
    with pytest.raises(NotFound, match="no Delta table"):
        lake.tables.add("main.other.t", tmp_path / "nothing")
    with pytest.raises(InvalidInput, match="credentials"):
        lake.tables.add("main.other.t", "file://key:secret@/t")
    with pytest.raises(AlreadyExists):
        lake.tables.add(ORDERS, orders)
    assert names(lake.schemas.list()) == ["main.sales"]


def test_a_folder_gives_its_tables_now_and_later(lake, tmp_path):
    for path in ("a", "EU/Orders 2025", "eu_orders_2025", "_hidden/t"):
        write_orders(tmp_path / path)
    (tmp_path / "notes.txt").write_text("")
    lake.schemas.add("main.raw", tmp_path)
    first = lake.tables.list("main.raw")
    assert [table.name for table in first] == ["a", "eu_orders_2025", "eu_orders_2025_2"]
    write_orders(tmp_path / "later")
    assert lake.tables.exists("main.raw.later")
    assert lake.tables.list()[:3] == first
    lake.tables.remove("main.raw.a")
    assert not lake.tables.exists("main.raw.a")
    assert (tmp_path / "a" / "_delta_log").exists()


def test_patterns_match_whole_names(lake, orders):
    lake.tables.add("other.sales.orders_eu", orders)
    assert names(lake.tables.list("main.sales.*")) == [ORDERS]
    assert names(lake.tables.list("*.sales.ord*")) == [ORDERS, "other.sales.orders_eu"]
    assert names(lake.tables.list("other")) == ["other.sales.orders_eu"]


def test_a_full_schema_is_removed_only_by_force(lake, orders):
    with pytest.raises(InvalidState, match="not empty"):
        lake.schemas.remove("main.sales")
    lake.catalogs.remove("main", force=True)
    assert lake.catalogs.list() == []


def test_storage_options_are_never_returned(lake, tmp_path):
    write_orders(tmp_path / "t")
    schema = lake.schemas.add("main.raw", tmp_path, storage_options={"secret_key": "hunter2"})
    assert "hunter2" not in schema.model_dump_json() + lake.tables.get("main.raw.t").model_dump_json()
