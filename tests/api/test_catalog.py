"""The catalog, grants and identity through the SDK."""

import json
from decimal import Decimal

import pyarrow as pa
import pytest
from databricks.sdk import errors
from databricks.sdk.service import catalog as uc
from deltalake import write_deltalake

from tests.server import unique


def test_a_catalog_from_creation_to_deletion(w, tmp_path):
    name = unique("fresh")
    write_deltalake(tmp_path, pa.table({"price": [Decimal("1.50")], "tags": [[1]], "day": ["a"]}), partition_by="day")
    w.catalogs.create(name, comment="New")
    for schema in "cab":
        w.schemas.create(schema, name)
    assert name in [catalog.name for catalog in w.catalogs.list(max_results=2)]
    assert [schema.name for schema in w.schemas.list(name, max_results=2)] == ["a", "b", "c"]
    assert w.schemas.update(f"{name}.a", comment="First", owner="Admins").owner == "admins"

    w.tables.create("prices", name, "a", uc.TableType.EXTERNAL, uc.DataSourceFormat.DELTA, str(tmp_path))
    (table,) = w.tables.list(name, "a")
    price, tags, day = table.columns
    assert (price.type_name, price.type_precision, price.type_scale) == (uc.ColumnTypeName.DECIMAL, 3, 2)
    assert (tags.type_text, json.loads(tags.type_json)["type"]["elementType"]) == ("array<bigint>", "long")
    assert (day.position, day.partition_index, price.partition_index) == (2, 0, None)
    assert not next(w.tables.list(name, "a", omit_columns=True)).columns
    assert [each.full_name for each in w.tables.list_summaries(name, table_name_pattern="pr_c%")] == [table.full_name]
    assert not list(w.tables.list_summaries(name, schema_name_pattern="b"))

    with pytest.raises(errors.InvalidState, match="not empty"):
        w.catalogs.delete(name)
    w.catalogs.delete(name, force=True)
    assert not w.tables.exists(table.full_name).table_exists
    assert (tmp_path / "_delta_log").exists()


def test_what_is_missing_has_its_own_code(w, shop):
    for kind, get, name in [
        ("CATALOG", w.catalogs.get, "nowhere"),
        ("SCHEMA", w.schemas.get, f"{shop.catalog}.sale"),
        ("TABLE", w.tables.get, f"{shop.schema}.order"),
    ]:
        with pytest.raises(errors.NotFound, match="does not exist") as refusal:
            get(name)
        assert refusal.value.error_code == f"{kind}_DOES_NOT_EXIST"


def test_a_table_whose_files_are_gone_still_has_its_id(w, shop):
    shop.folder.rename(shop.folder.with_name("moved"))
    assert w.tables.get(shop.table).table_id == shop.table_id


def test_grants_take_effect_and_are_inherited(server, w, shop):
    name = f"{unique('ana')}@example.com"
    ana, granted = server.sdk(server.user(name)), uc.Privilege
    assert (ana.current_user.me().user_name, ana.current_user.me().emails[0].value) == (name, name)
    with pytest.raises(errors.PermissionDenied, match="USE_CATALOG"):
        ana.tables.get(shop.table)

    w.grants.update(uc.SecurableType.CATALOG, shop.catalog, changes=[uc.PermissionsChange([granted.USE_CATALOG], name)])
    changes = [uc.PermissionsChange([granted.USE_SCHEMA, granted.SELECT], each) for each in (name, "admins")]
    assert len(w.grants.update("schema", shop.schema, changes=changes).privilege_assignments) == 2
    assert ana.tables.get(shop.table).table_id == shop.table_id
    assert [each.principal for each in w.grants.list("SCHEMA", shop.schema, page_size=1)] == ["admins", name]
    assert [each.principal for each in ana.grants.get("schema", shop.schema).privilege_assignments] == [name]
    (held,) = w.grants.get_effective("table", shop.table, principal=name).privilege_assignments
    assert held.privileges == [uc.EffectivePrivilege(shop.schema, uc.SecurableType.SCHEMA, granted.SELECT)]

    revoking = uc.PermissionsChange(principal=name, remove=[granted.SELECT])
    with pytest.raises(errors.NotFound, match="nobody"):
        w.grants.update("schema", shop.schema, changes=[revoking, uc.PermissionsChange([granted.SELECT], "nobody")])
    assert len(list(ana.tables.list(shop.catalog, "sales"))) == 1
    w.grants.update("schema", shop.schema, changes=[revoking])
    assert not list(ana.tables.list(shop.catalog, "sales"))


def test_a_revoked_token_stops_working_at_once(server):
    token = server.lake.tokens.create()
    client = server.sdk(token.secret)
    client.current_user.me()
    server.lake.tokens.revoke(token.id)
    with pytest.raises(errors.Unauthenticated):
        client.current_user.me()
