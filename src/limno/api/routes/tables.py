"""`w.tables`."""

from contextlib import suppress
from fnmatch import fnmatchcase
from typing import Any, Literal

from fastapi import APIRouter
from pydantic import Field

from limno.api.paging import Page
from limno.api.parameters import Caller, Json, PageSize
from limno.api.securables import Changes, Description, change
from limno.errors import LimnoError
from limno.wire.catalog import table_info
from limno.workspace.session import Session
from limno.workspace.tables import Table

router = APIRouter(prefix="/api/2.1/unity-catalog", tags=["Catalog"])

_LIKE_AS_GLOB = str.maketrans({"%": "*", "_": "?", "*": "[*]", "?": "[?]", "[": "[[]"})


class NewTable(Description):
    name: str
    catalog_name: str
    schema_name: str
    storage_location: str
    table_type: Literal["EXTERNAL", "MATERIALIZED_VIEW", "STREAMING_TABLE"] = "EXTERNAL"
    data_source_format: Literal["DELTA"] = "DELTA"
    columns: list[Any] | None = Field(None, description="Ignored: the columns are read from the table's log.")


@router.get("/tables")
def list_tables(
    catalog_name: str,
    schema_name: str,
    lake: Caller,
    omit_columns: bool = False,
    omit_properties: bool = False,
    max_results: PageSize = 0,
    page_token: str = "",
) -> Json:
    def show(table: Table) -> Json:
        info = table_info(table, None) if omit_columns else _described(lake, table)
        return {name: value for name, value in info.items() if not (omit_properties and name == "properties")}

    tables = lake.tables.list(lake.schemas.get(f"{catalog_name}.{schema_name}").id)
    return Page(max_results, page_token, 1000 if omit_columns else 50).of("tables", tables, _full_name, show)


@router.get("/table-summaries")
def list_table_summaries(
    catalog_name: str,
    lake: Caller,
    schema_name_pattern: str = "%",
    table_name_pattern: str = "%",
    max_results: PageSize = 0,
    page_token: str = "",
) -> Json:
    """The patterns are those of SQL's LIKE."""
    pattern = f"{schema_name_pattern or '%'}.{table_name_pattern or '%'}"[:600].lower().translate(_LIKE_AS_GLOB)
    tables = lake.tables.list(lake.catalogs.get(catalog_name).id)
    matching = (table for table in tables if fnmatchcase(f"{table.schema_name}.{table.name}", pattern))
    return Page(max_results, page_token, 1000).of(
        "tables", matching, _full_name, lambda table: table.model_dump(include={"full_name", "table_type"})
    )


@router.post("/tables")
def create_table(body: NewTable, lake: Caller) -> Json:
    """Give a name to a Delta table that exists already. Only admins may."""
    name = f"{lake.schemas.get(f'{body.catalog_name}.{body.schema_name}').full_name}.{body.name}"
    options = body.model_dump(include={"table_type", "comment", "properties"})
    return _described(lake, lake.tables.add(name, body.storage_location, **options))


@router.get("/tables/{full_name}")
def get_table(full_name: str, lake: Caller) -> Json:
    return _described(lake, lake.tables.get(full_name))


@router.get("/tables/{full_name}/exists")
def table_exists(full_name: str, lake: Caller) -> Json:
    return {"table_exists": lake.tables.exists(full_name)}


@router.patch("/tables/{full_name}")
def update_table(full_name: str, body: Changes, lake: Caller) -> Json:
    return table_info(change(lake, lake.tables.update, full_name, body), None)


@router.delete("/tables/{full_name}")
def delete_table(full_name: str, lake: Caller) -> Json:
    """Forget the table. Its files stay."""
    lake.tables.remove(full_name)
    return {}


def _full_name(table: Table) -> str:
    return table.full_name


def _described(lake: Session, table: Table) -> Json:
    with suppress(LimnoError):  # a table whose files are out of reach still has a name, an id and an owner
        return table_info(table, lake.tables.columns(table.id))
    return table_info(table, None)
