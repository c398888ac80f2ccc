"""Serving endpoints: how each is set up, and its health."""

from contextlib import suppress
from datetime import timedelta
from typing import Any, Literal, cast

from fastapi import Response

from limno.errors import NotFound, PermissionDenied
from limno.spec.durations import parse_duration
from limno.spec.endpoints import Level
from limno.spec.traffic import Tally, total
from limno.web.links import url
from limno.web.routing import Visitor, page_router
from limno.workspace.endpoint_rows import subject_of
from limno.workspace.endpoint_traffic import HOUR, MINUTE, start_of
from limno.workspace.endpoints import Endpoint
from limno.workspace.store import now

router = page_router()

_RANGES = {  # the label, and a step in seconds and in words
    "1h": ("1 hour", MINUTE, "a minute"),
    "6h": ("6 hours", 5 * MINUTE, "in 5 minutes"),
    "1d": ("1 day", 15 * MINUTE, "in 15 minutes"),
    "7d": ("7 days", HOUR, "an hour"),
    "30d": ("30 days", 6 * HOUR, "in 6 hours"),
    "365d": ("1 year", 24 * HOUR, "a day"),
}


@router.get("/serving")
def endpoint_list(visit: Visitor) -> Response:
    found = visit.lake.endpoints.list()
    tallies = {each.name: total(period.tally for period in visit.lake.endpoints.history(each.name)) for each in found}
    subjects = {problem.subject for incident in visit.lake.incidents.list() for problem in incident.present}
    troubled = {each.name for each in found if subject_of(each.name) in subjects}
    return visit.page("serving/list.html", endpoints=found, tallies=tallies, troubled=troubled)


@router.get("/serving/{name}")
def endpoint_page(name: str, visit: Visitor) -> Response:
    lake, unpacking = visit.lake, None
    endpoint = lake.endpoints.get(name)
    with suppress(NotFound, PermissionDenied):
        unpacking = endpoint.payload_table and lake.unpackings.get(endpoint.payload_table)
    grants = lake.endpoints.grants(name) if endpoint.level is Level.CAN_MANAGE else None
    shares = {f"share-{model.name}": str(model.traffic) for model in endpoint.models}
    return visit.page(
        "serving/overview.html", unpacking=unpacking, grants=grants, shares=shares, **_frame(visit, endpoint)
    )


@router.post("/serving/{name}/traffic")
def split_traffic(name: str, visit: Visitor) -> Response:
    visit.on_error(endpoint_page, name)
    models = visit.lake.endpoints.get(name).models
    shares: dict[str, Any] = {model.name: visit.typed.text(f"share-{model.name}") or 0 for model in models}
    visit.lake.endpoints.update(name, traffic=shares)
    return visit.redirect(url("serving", name), "Saved the split.")


@router.post("/serving/{name}/grants")
def share_endpoint(name: str, visit: Visitor) -> Response:
    visit.on_error(endpoint_page, name)
    visit.lake.endpoints.grant(name, cast(Level, visit.typed.text("level")), visit.typed.text("to"))
    return visit.redirect(url("serving", name), "Granted.")


@router.post("/serving/{name}/revoke")
def unshare_endpoint(name: str, visit: Visitor) -> Response:
    visit.lake.endpoints.revoke(name, visit.typed.text("principal"))
    return visit.redirect(url("serving", name), "Revoked.")


@router.get("/serving/{name}/metrics")
def endpoint_metrics(
    name: str, visit: Visitor, last: Literal["1h", "6h", "1d", "7d", "30d", "365d"] = "1h"
) -> Response:
    from limno.dashboards.figures import embed
    from limno.dashboards.serving import health_charts

    endpoint, periods = visit.lake.endpoints.get(name), visit.lake.endpoints.history(name, last)
    _, seconds, words = _RANGES[last]
    step, end = timedelta(seconds=seconds), start_of(now().timestamp(), seconds)
    starts = [end - back * step for back in range(parse_duration(last) // step, -1, -1)]
    models = sorted({model.name for model in endpoint.models} | {period.model for period in periods})
    by_model = {model: {start: Tally() for start in starts} for model in models}
    for period in periods:
        if tally := by_model[period.model].get(start_of(period.start.timestamp(), seconds)):
            tally.add(period.tally)
    series = {model: list(tallies.values()) for model, tallies in by_model.items()}
    return visit.page(
        "serving/metrics.html",
        last=last,
        ranges={key: label for key, (label, *_) in _RANGES.items()},
        whole=total(tally for tallies in series.values() for tally in tallies),
        charts={title: embed(figure, title) for title, figure in health_charts(starts, series, words).items()},
        **_frame(visit, endpoint),
    )


def _frame(visit: Visitor, endpoint: Endpoint) -> dict[str, Any]:
    subjects = {subject_of(endpoint.name), endpoint.payload_table}
    with suppress(NotFound, PermissionDenied):
        subjects.add(endpoint.payload_table and visit.lake.unpackings.get(endpoint.payload_table).unpacked_table)
    incidents = [each for each in visit.lake.incidents.list() if subjects & {p.subject for p in each.present}]
    return {"endpoint": endpoint, "incidents": incidents}
