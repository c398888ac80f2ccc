"""`w.catalogs`."""

from fastapi import APIRouter

from limno.api.paging import Page
from limno.api.parameters import Caller, Json, PageSize
from limno.api.securables import Changes, Description, change
from limno.wire.catalog import catalog_info

router = APIRouter(prefix="/api/2.1/unity-catalog/catalogs", tags=["Catalog"])


class NewCatalog(Description):
    name: str


@router.get("")
def list_catalogs(lake: Caller, max_results: PageSize = 0, page_token: str = "") -> Json:
    return Page(max_results, page_token).of("catalogs", lake.catalogs.list(), lambda each: each.name, catalog_info)


@router.post("")
def create_catalog(body: NewCatalog, lake: Caller) -> Json:
    return catalog_info(lake.catalogs.add(**body.model_dump()))


@router.get("/{name}")
def get_catalog(name: str, lake: Caller) -> Json:
    return catalog_info(lake.catalogs.get(name))


@router.patch("/{name}")
def update_catalog(name: str, body: Changes, lake: Caller) -> Json:
    return catalog_info(change(lake, lake.catalogs.update, name, body))


@router.delete("/{name}")
def delete_catalog(name: str, lake: Caller, force: bool = False) -> Json:
    lake.catalogs.remove(name, force=force)
    return {}
