"""The home page: what is broken, and then how every table is."""

from collections import Counter

from fastapi import Response

from limno.spec.findings import SEVERITIES
from limno.web.explorer import Tree, health_rows
from limno.web.routing import Visitor, page_router

router = page_router()

_NOT_WATCHED = "Not watched"
_WORST_FIRST = ("Unhealthy", "Unknown", "Healthy", _NOT_WATCHED)


@router.get("/")
def home(visit: Visitor, health: str = "") -> Response:
    incidents = visit.lake.incidents.list()
    tables = [table for table in Tree(visit.lake.overview.list()).tables if table.kind != "output" or table.health]
    counts = Counter(table.health or _NOT_WATCHED for table in tables)
    shown = [table for table in tables if health in ("", table.health or _NOT_WATCHED)]
    shown.sort(key=lambda table: _WORST_FIRST.index(table.health or _NOT_WATCHED))
    return visit.page(
        "home.html",
        incidents=sorted(incidents, key=lambda each: (bool(each.acknowledged_by), -SEVERITIES.index(each.severity))),
        counts={state: counts[state] for state in _WORST_FIRST},
        health=health,
        **health_rows(visit, shown),
    )
