"""`w.queries`, and the data source that older scripts look up first."""

from fastapi import APIRouter

from limno.api.paging import Page
from limno.api.parameters import Caller, Json, PageSize
from limno.wire.data_quality import WAREHOUSE_ID
from limno.wire.fields import by_creation
from limno.wire.masks import masked
from limno.wire.queries import Body, Request, arguments_from, query_info

router = APIRouter(prefix="/api/2.0", tags=["Saved queries"])


@router.post("/sql/queries")
def create_query(body: Request, lake: Caller) -> Json:
    return query_info(lake.queries.create(rename=body.auto_resolve_display_name, **arguments_from(body.query)))


@router.get("/sql/queries")
def list_queries(lake: Caller, page_size: PageSize = 0, page_token: str = "") -> Json:
    return Page(page_size, page_token).of("results", lake.queries.list(), by_creation, query_info)


@router.get("/sql/queries/{query_id}")
def get_query(query_id: str, lake: Caller) -> Json:
    return query_info(lake.queries.get(query_id))


@router.patch("/sql/queries/{query_id}")
def update_query(query_id: str, body: Request, lake: Caller) -> Json:
    changes = arguments_from(masked(get_query(query_id, lake), body.query, body.update_mask, Body))
    return query_info(lake.queries.update(query_id, rename=body.auto_resolve_display_name, **changes))


@router.delete("/sql/queries/{query_id}")
def trash_query(query_id: str, lake: Caller) -> Json:
    lake.queries.delete(query_id)
    return {}


@router.get("/preview/sql/data_sources")
def list_data_sources(_: Caller) -> list[Json]:
    return [{"id": WAREHOUSE_ID, "warehouse_id": WAREHOUSE_ID, "name": "Limno", "syntax": "sql", "paused": 0}]
