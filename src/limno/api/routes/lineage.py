"""OpenLineage's HTTP transport."""

from typing import Annotated

from fastapi import APIRouter, Body

from limno.api.parameters import Caller, Json
from limno.wire.openlineage import runs_of

router = APIRouter(prefix="/api/v1/lineage", tags=["Lineage"])


@router.post("")
@router.post("/batch")
def record_lineage(events: Annotated[Json | list[Json], Body()], lake: Caller) -> Json:
    """Take one OpenLineage event, or a list of them. It needs MODIFY on each table that their jobs write."""
    lake.lineage.record(runs_of(events))
    return {}
