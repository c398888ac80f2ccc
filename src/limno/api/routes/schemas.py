"""`w.schemas`."""

from fastapi import APIRouter

from limno.api.paging import Page
from limno.api.parameters import Caller, Json, PageSize
from limno.api.securables import Changes, Description, change
from limno.wire.catalog import schema_info

router = APIRouter(prefix="/api/2.1/unity-catalog/schemas", tags=["Catalog"])


class NewSchema(Description):
    name: str
    catalog_name: str
    storage_root: str | None = None


@router.get("")
def list_schemas(catalog_name: str, lake: Caller, max_results: PageSize = 0, page_token: str = "") -> Json:
    schemas = lake.schemas.list(catalog_name)
    return Page(max_results, page_token).of("schemas", schemas, lambda each: each.full_name, schema_info)


@router.post("")
def create_schema(body: NewSchema, lake: Caller) -> Json:
    """Only admins may give a `storage_root`, which is where the schema's metric tables go."""
    name = f"{lake.catalogs.get(body.catalog_name).name}.{body.name}"
    return schema_info(
        lake.schemas.add(name, storage=body.storage_root, comment=body.comment, properties=body.properties)
    )


@router.get("/{full_name}")
def get_schema(full_name: str, lake: Caller) -> Json:
    return schema_info(lake.schemas.get(full_name))


@router.patch("/{full_name}")
def update_schema(full_name: str, body: Changes, lake: Caller) -> Json:
    return schema_info(change(lake, lake.schemas.update, full_name, body))


@router.delete("/{full_name}")
def delete_schema(full_name: str, lake: Caller, force: bool = False) -> Json:
    lake.schemas.remove(full_name, force=force)
    return {}
