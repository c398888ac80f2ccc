"""The result of a user's own query as a chart."""

from dataclasses import replace
from datetime import datetime, tzinfo
from typing import Any

import numpy as np
import pyarrow as pa

from limno.dashboards import figures
from limno.dashboards.board import Board
from limno.dashboards.filters import shown
from limno.dashboards.page import Cell, Chart, Grid, View, number, shortened
from limno.dashboards.selection import floats
from limno.errors import InvalidInput
from limno.profiling.clock import time_of
from limno.spec.dashboards import ChartKind, Layout, QueryChart
from limno.spec.text import as_text, plain
from limno.stats.columns import Kind, kind_of

MOST_ROWS = 10_000
_MOST_LISTED, _MOST_SERIES, _MOST_COLUMNS = 100, 12, 40


def with_added(view: View, layout: Layout) -> View:
    """Return the overview with a place for each added chart."""
    added = [
        Chart(key, chart.title, query=chart.query, is_wide=chart.kind == "table")
        for key, chart in layout.charts.items()
    ]
    return replace(view, sections=[replace(own, charts=[*own.charts, *added]) for own in view.sections])


def parameters_of(board: Board) -> dict[str, Any]:
    """Return the filters, as a query takes them."""
    first, last, _ = board.axis.span
    return {
        "first_window": time_of(first), "last_window": time_of(last), "granularity": board.granularity,
        "slice_key": board.slice.key, "slice_value": board.slice.value, "model": board.model,
        "drift_type": "BASELINE" if board.is_by_baseline else "CONSECUTIVE",
    }  # fmt: skip


def check_columns(kind: ChartKind, schema: pa.Schema) -> None:
    if kind != "table" and not any(map(_is_number, schema.types[1:])):
        raise InvalidInput(
            f"A {kind} chart needs a first column for its bottom axis and then at least one numeric column. "
            "Select those, or show the result as a table."
        )


def drawn(added: QueryChart, result: pa.Table, zone: tzinfo) -> Chart:
    chart, most = Chart("", added.title), _MOST_LISTED if added.kind == "table" else MOST_ROWS
    if not len(result):
        return replace(chart, more=Cell("The query gives no rows."))
    check_columns(added.kind, result.schema)
    if len(result) > most:
        chart, result = replace(chart, more=Cell(f"These are the first {most:,} rows.")), result.slice(0, most)
    if added.kind == "table":
        return _as_table(chart, result, zone)
    bottom = result.column(0)
    axis = "date" if kind_of(bottom.type) is Kind.TIME else "linear" if _is_number(bottom.type) else "category"
    x = np.array(figures.numbers(floats(bottom)) if axis == "linear" else _texts(bottom, zone), object)
    rows = np.flatnonzero(bottom.is_valid().to_numpy()) if axis != "category" else np.arange(len(x))
    rows = rows if axis == "category" else rows[np.argsort(x[rows], kind="stable")]
    others = list(zip(result.column_names[1:], result.columns[1:], strict=True))
    numeric = [(name, floats(column)) for name, column in others if _is_number(column.type)]
    groups = next((_texts(column, zone) for _, column in others if not _is_number(column.type)), [""] * len(x))
    members: dict[str, list[int]] = {}
    for row in rows.tolist():
        members.setdefault(groups[row], []).append(row)
    series = [
        (", ".join(filter(None, (group, name * (len(numeric) > 1 or not group)))), values, own)
        for group, own in members.items()
        for name, values in numeric
    ]
    if len(series) > _MOST_SERIES:
        chart = replace(chart, more=Cell(f"These are the first {_MOST_SERIES} of {len(series):,} series."))
    trace = figures.line if added.kind == "line" else figures.bars
    traces = [
        trace(shortened(name, 40), values[own], x=x[own].tolist(), series=place)
        for place, (name, values, own) in enumerate(series[:_MOST_SERIES])
    ]
    return replace(
        chart, figure=figures.over_time(traces, xaxis={"type": axis}, showlegend=True, height=figures.HEIGHT + 30)
    )


def _as_table(chart: Chart, result: pa.Table, zone: tzinfo) -> Chart:
    if result.num_columns > _MOST_COLUMNS:
        more = Cell(f"These are the first {_MOST_COLUMNS} columns and {len(result):,} rows.")
        chart, result = replace(chart, more=more), result.select(range(_MOST_COLUMNS))
    cells = [map(Cell, _texts(column, zone)) for column in result.columns]
    texts = frozenset(place for place, column in enumerate(result.columns) if not _is_number(column.type))
    return replace(chart, grid=Grid(result.column_names, list(zip(*cells, strict=True)), texts))


def _is_number(data_type: pa.DataType) -> bool:
    return kind_of(data_type) in Kind.NUMBER


def _texts(column: pa.ChunkedArray, zone: tzinfo) -> list[str]:
    def text(value: Any) -> str:
        if isinstance(value, datetime) and value.tzinfo and 1 < value.year < 9999:
            return figures.clock_times([value], zone)[0]
        return number(value) if isinstance(value, float) else shown(None if value is None else as_text(plain(value)))

    try:
        return [text(value) for value in column.to_pylist(maps_as_pydicts="lossy")]
    except OverflowError:
        raise InvalidInput("The result has a time outside the years 1 to 9999. Filter it out.") from None
