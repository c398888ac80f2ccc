"""What changed, and where."""

from dataclasses import replace

import numpy as np

from limno.dashboards.heat import heat_map
from limno.dashboards.measures import DRIFT, DRIFT_DOC
from limno.dashboards.page import Chart, View, section
from limno.dashboards.scope import Scope
from limno.dashboards.selection import START, Selection, columns
from limno.dashboards.story import story
from limno.dashboards.trends import trend
from limno.dashboards.views.columns import column_table
from limno.dashboards.views.model import headline
from limno.dashboards.views.volume import row_count
from limno.spec.profile import TABLE_ROW


def view(scope: Scope) -> View:
    board = scope.board
    charts = [column_table(board, "overview.columns")] if len(board.axis) == 1 else _over_time(scope)
    return View("Overview", [section("", *charts)], story(board, board.findings))


def _over_time(scope: Scope) -> list[Chart | None]:
    board = scope.board
    rows = board.subject.drift.where({**board.own, **board.against, **board.during})
    source = Selection(rows, START | columns("column_name") | {"drift": DRIFT})
    note = f"How far each window is from {board.comparison}. Select a column, or a cell, to look into it."
    chart = Chart("overview.drift", "Drift by column", [source], note=note, doc=DRIFT_DOC)
    lead = headline(board)
    trends = [row_count(scope, "overview.rows"), trend(scope, TABLE_ROW, lead, "overview.quality") if lead else None]
    trends = [each and replace(each, note="The expected range is shaded." * each.has_band) for each in trends]
    heat = heat_map(board, chart, "drift", board.findings, lambda values: not np.isnan(values).all())
    return [heat, *trends]
