"""`w.warehouses`. There is one, always running, since scripts want an id to send with their SQL."""

from fastapi import APIRouter

from limno.api.parameters import Caller, Json
from limno.wire.data_quality import WAREHOUSE_ID

router = APIRouter(prefix="/api/2.0/sql/warehouses", tags=["SQL statements"])


@router.get("")
async def list_warehouses(lake: Caller) -> Json:
    return {"warehouses": [await get_warehouse(WAREHOUSE_ID, lake)]}


@router.get("/{warehouse_id}")
async def get_warehouse(warehouse_id: str, _: Caller) -> Json:
    """Any id names the one warehouse, so a script may keep the id that it had."""
    return {"id": warehouse_id, "name": "Limno", "state": "RUNNING", "health": {"status": "HEALTHY"}}


@router.post("/{warehouse_id}/start")
async def start_warehouse(warehouse_id: str, _: Caller) -> Json:
    """It is running already."""
    return {}
