"""How many rows came, from where, and what they lacked."""

from dataclasses import replace

import numpy as np

from limno.dashboards.conditions import among
from limno.dashboards.figures import SERIES_COLOURS
from limno.dashboards.heat import heat_map
from limno.dashboards.measures import Measure
from limno.dashboards.page import Chart, View, section
from limno.dashboards.scope import Scope
from limno.dashboards.selection import START, Selection, columns
from limno.dashboards.story import story
from limno.dashboards.trends import split, trend
from limno.spec.findings import FindingKind
from limno.spec.profile import TABLE_ROW


def view(scope: Scope) -> View:
    board = scope.board
    findings = [each for each in board.findings if each.metric in ("count", "percent_null")]
    rows, count = row_count(scope, "volume.rows"), _count(scope)
    parts = [
        split(scope, own, "slice_value", count, f"volume.by.{key}", key)
        for key, own in scope.sliced(TABLE_ROW, is_drift=False).items()
    ]
    parts.append(by_model(scope, count, "volume.models"))
    nulls = board.subject.profile.where({**board.own, **board.during})
    source = Selection(nulls, START | columns("column_name", "percent_null"))
    chart = Chart("volume.nulls", "Nulls by column", [source], note="Columns with no nulls are left out.")
    lacks = [each for each in findings if each.kind is FindingKind.NULL_SHARE]
    heat = heat_map(board, chart, "percent_null", lacks, lambda values: bool(np.any(values > 0)))
    sections = [
        section("Volume", rows and replace(rows, is_wide=True), *parts, has_key=len(board.axis) > 1),
        section("Nulls", heat or replace(chart, title="Nulls in any column", steady="0%")),
    ]
    return View("Volume and nulls", sections, story(board, findings) if findings else None)


def row_count(scope: Scope, key: str) -> Chart | None:
    return trend(scope, TABLE_ROW, _count(scope), key)


def by_model(scope: Scope, measure: Measure, key: str) -> Chart | None:
    """A line for each of the newest versions."""
    board = scope.board
    if len(board.models) < 2:
        return None
    models = list(dict.fromkeys([*{board.model} & {*board.models}, *board.models]))[:SERIES_COLOURS]
    rows = board.totals.where({**board.own, board.model_column: among(*models)})
    return split(scope, rows, board.model_column, measure, key, board.model_column)


def _count(scope: Scope) -> Measure:
    return replace(next(each for each in scope.board.measures if each.name == "count"), title="Rows", doc="")
