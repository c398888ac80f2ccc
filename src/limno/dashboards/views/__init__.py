"""The views of a dashboard. Each module's `view` builds one from a board."""

from dataclasses import replace

import numpy as np

from limno.dashboards.board import Board
from limno.dashboards.page import View
from limno.dashboards.scope import Scope
from limno.dashboards.views import column, columns, custom, model, overview, volume
from limno.spec.profile import TABLE_ROW

TITLES = {
    "overview": "Overview",
    "columns": "Columns",
    "volume": "Volume and nulls",
    "model": "Model quality",
    "custom": "Custom metrics",
}
_VIEWS = {
    "overview": overview.view,
    "columns": columns.view,
    "volume": volume.view,
    "model": model.view,
}


def tabs(board: Board) -> dict[str, str]:
    lacks = {"model": not board.spec.problem, "custom": not board.spec.metrics}
    return {name: title for name, title in TITLES.items() if not lacks.get(name)}


@np.errstate(all="ignore")  # figures near the largest float overflow, and become gaps
def view_of(board: Board, name: str, column_name: str | None = None, shared: Scope | None = None) -> View:
    """Return a view by name, or a column's. A report's views share one scope, and leave out lesser metrics."""
    title = TITLES[name] if column_name is None else column_name
    if not board.has_rows:
        return View(title, empty="There are no metrics yet. They appear once a refresh has found rows.")
    if not len(board.axis):
        return View(title, empty="No window in these dates has rows. Choose other dates.")
    if not len(board.own_totals):
        return View(title, empty="This slice or model has no rows in these dates. Choose another, or other dates.")
    if column_name is not None:
        view = column.view(shared or Scope(board, [column_name]), column_name, is_brief=shared is not None)
    elif name == "custom":
        view = custom.view(Scope(board, custom.inputs(board)))
    else:
        view = _VIEWS[name](shared or Scope(board, [TABLE_ROW]))
    return replace(view, has_unfinished=bool(board.axis.is_unfinished.any()), is_one_window=len(board.axis) == 1)
