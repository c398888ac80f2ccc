"""The list of dashboards, and one dashboard."""

from collections.abc import Mapping
from itertools import groupby
from posixpath import dirname
from typing import Any

from fastapi import Response
from fastapi.responses import HTMLResponse
from starlette.concurrency import run_in_threadpool

from limno.dashboards.board import Board
from limno.dashboards.filters import Filters, Slice, shown
from limno.dashboards.page import Chart, Target, shortened
from limno.dashboards.queried import drawn, parameters_of, with_added
from limno.dashboards.rendering import render, render_chart
from limno.dashboards.views import tabs, view_of
from limno.runtime.waiting import while_connected
from limno.spec.names import TABLE
from limno.spec.profile import ALL_MODELS
from limno.web.links import url
from limno.web.routing import Visitor, page_router
from limno.workspace import entries as stored
from limno.workspace.dashboards import Dashboard, chart_in
from limno.workspace.dashboards_data import subject_of

router = page_router()
_MOST_LISTED = 300
_MOST_CHOICES = 1000  # in a drop-down list; the address takes any other


@router.get("/dashboards")
def list_dashboards(visit: Visitor, folder: str = "", q: str = "") -> Response:
    found = [each for each in visit.lake.dashboards.list(folder) if q.strip().casefold() in each.folder.casefold()]
    listed = sorted(found, key=lambda each: (dirname(each.folder), each.table))[:_MOST_LISTED]
    folders = [(name, list(own)) for name, own in groupby(listed, lambda each: dirname(each.folder))]
    return visit.page("dashboards/list.html", folders=folders, left_out=len(found) - len(listed), folder=folder, q=q)


@router.get("/dashboards/{dashboard_id}")
def show_dashboard(dashboard_id: str, visit: Visitor) -> Response:
    dashboard = visit.lake.dashboards.get(dashboard_id)
    board, given = _board(visit, dashboard), _given(visit)
    is_editing = "customise" in visit.query and dashboard.role != "viewer"
    view = view_of(board, board.filters.view, board.filters.column)
    if board.filters.view == "overview" and board.filters.column is None:
        view = with_added(view, dashboard.layout)

    def link(target: Target) -> str:
        place = {"view": None, "column": None} if target.keys() & {"view", "column"} else {}
        place |= {"window": None} if target.keys() == {"view"} else {}  # a tab starts from the latest window
        filters = {**given, **place, **target, "customise": "1" if is_editing else None}
        return url(
            "dashboards", dashboard.id, **filters | ({"view": None} if filters.get("view") == "overview" else {})
        )

    def draw(**hooks: Any) -> str:
        editor = (lambda query: url("sql", q=query)) if dashboard.can_query else None
        return render(view.arranged(dashboard.layout), link, editor=editor, **hooks)

    table = stored.find(visit.lake.workspace.store, dashboard.table)
    return visit.page(
        "dashboards/one.html", dashboard=dashboard, board=board, view=view, tabs=tabs(board), given=given, link=link,
        draw=draw, is_editing=is_editing, choices=_choices(board, view.uses_window),
        has_table=bool(table and table.depth == TABLE and visit.lake.access().allows(table)),
    )  # fmt: skip


@router.get("/dashboards/{dashboard_id}/charts/{key}/result")
async def added_chart(dashboard_id: str, key: str, visit: Visitor) -> Response:
    """A user's query may be slow, so the page asks for it afterwards, and it runs in a process that can be killed."""
    from limno.workspace.dashboards_queries import run

    dashboard = await run_in_threadpool(visit.lake.dashboards.get, dashboard_id)
    added, board = chart_in(dashboard.layout, key), await run_in_threadpool(_board, visit, dashboard)
    user = visit.lake.principal.id
    job = visit.server.queries.submit(user, run, user, dashboard.id, key, parameters_of(board))
    chart: Chart = await run_in_threadpool(drawn, added, await while_connected(visit.request, job), board.zone)
    return HTMLResponse(await run_in_threadpool(render_chart, chart))


def _given(visit: Visitor) -> dict[str, str]:
    return {name: value for name, value in visit.query.items() if name in Filters.model_fields and value}


def _board(visit: Visitor, dashboard: Dashboard) -> Board:
    filters = Filters.parse(_given(visit))
    return Board(subject_of(visit.lake.workspace, dashboard), filters)


def _choices(board: Board, uses_window: bool) -> dict[str, tuple[str, Mapping[str, str], str]]:
    """Return each drop-down filter that has a choice to offer: its label, its options, and the one chosen."""
    filters, windows = board.filters, range(len(board.axis) if uses_window else 0)[::-1]
    slices = [Slice(), *board.slices[:_MOST_CHOICES], board.slice]
    models = [*board.models[:_MOST_CHOICES], *{board.model} - {ALL_MODELS}]
    columns = [*board.columns[: 2 * _MOST_CHOICES], filters.column] if filters.column and len(board.axis) else []
    chosen_window = board.axis.x[board.focus] if filters.window and windows else ""
    choices = {
        "column": ("Column", {name: name for name in columns}, filters.column or ""),
        "granularity": (
            "Granularity",
            {name or "snapshots": name or "snapshots" for name in board.granularities},
            board.granularity or "snapshots",
        ),
        "slice": ("Slice", {part.token or "": part.label for part in slices}, board.slice.token or ""),
        "model": ("Model", {"": "All models"} | {model: shown(model) for model in models if model}, board.model),
        "window": (
            "Window",
            {"": "Latest finished"}
            | {board.axis.x[place]: board.window_name(place) for place in windows if len(windows) > 1},
            chosen_window,
        ),
        "compare": (
            "Compare with",
            {"": "Baseline", "previous": "Previous window"} if board.has_baseline else {},
            "" if board.is_by_baseline else "previous",
        ),
    }
    return {
        name: (label, {value: shortened(text, 80) for value, text in options.items()}, chosen)
        for name, (label, options, chosen) in choices.items()
        if len(options) > 1
    }
