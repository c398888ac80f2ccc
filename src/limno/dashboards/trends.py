"""Any measure over time: alone, with its expected range and findings, or as a line for each slice, model or class."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from limno.dashboards import figures
from limno.dashboards.axis import Axis
from limno.dashboards.figures import SERIES_COLOURS
from limno.dashboards.filters import shown
from limno.dashboards.lines import clock_at, from_zero, limits, line_parts, lines, marks, moment, on_axis, with_estimate
from limno.dashboards.measures import Measure
from limno.dashboards.page import Cell, Chart, Grid, number
from limno.dashboards.reading import Rows
from limno.dashboards.scope import Band, Scope
from limno.dashboards.selection import START, Path, Selection, columns, floats, values_at
from limno.lake.arrays import to_numpy
from limno.spec.findings import Finding
from limno.spec.text import as_text, plain
from limno.stats.columns import Kind

_ESTIMATE_DOC = "The estimate needs no labels, and is shaded two standard errors each way."
_BAND_DOC = "The expected range is forecast from the windows before each."
_GROUP = ("column_name", "slice_key", "slice_value")
_FEW_ROWS = 30
_RECENT = 10  # windows listed for a metric that is not a number


def trend(scope: Scope, column: str, measure: Measure, key: str, *, is_time: bool = False) -> Chart | None:
    """Return the default chart of a measure, or None if it has no values. With `is_time` they are epoch seconds."""
    if not (measure.is_number or measure.is_by_class or measure.inputs):
        return None  # lists, such as quantiles, have charts of their own
    axis, rows = scope.board.axis, scope.rows_of(measure, column)
    estimate = {name: path for name, path in measure.estimate.items() if _has_values(rows, path)}
    if not (estimate or _has_values(rows, measure.path)):
        return None
    source = Selection(rows, START | {measure.name: measure.path} | estimate)
    note = f"Drift against {scope.board.comparison}" * measure.is_drift
    chart, values = Chart(key, measure.title, [source], note=note, doc=measure.doc), source[measure.name]
    if measure.is_by_class:
        return replace(chart, figure=lines(axis, by_class(axis, rows, values), measure.unit))
    if not measure.is_number:
        return replace(chart, grid=_recent(axis, rows, values))
    series, *guesses = (axis.spread(rows.starts, floats(source[name])) for name in (measure.name, *estimate))
    band, known = _band(scope, column, measure, series), series[~np.isnan(series)]
    findings = _marked(scope, column, measure, series, band)
    if len(known) and known.min() == known.max() and (len(axis) == 1 or not (findings or guesses)):
        return replace(chart, steady=moment(known[0], axis) if is_time else number(known[0], measure.unit))
    shaded = figures.band(band.low, band.high) if band else []
    if band:
        chart = replace(chart, has_band=True, doc=f"{chart.doc} {_BAND_DOC}")
    if len(guesses) == 2:
        drawing = with_estimate(axis, series, guesses[0], guesses[1], findings)
        drawing["data"][:0] = (trace | {"showlegend": False} for trace in shaded)
        return replace(chart, figure=drawing, doc=f"{chart.doc} {_ESTIMATE_DOC}")
    traces = [*shaded, *line_parts(axis, measure.title, series, 0), *marks(axis, findings, series)]
    if is_time:
        traces = [trace | {"y": [clock_at(value, axis) for value in trace["y"]]} for trace in traces]
    side = {"type": "date", "hoverformat": "%d %b %Y, %H:%M:%S"} if is_time else from_zero(measure.unit)
    side |= limits(known, band) if band else {}
    return replace(chart, figure=on_axis(axis, traces, measure.unit, showlegend=False, yaxis=side))


def _has_values(rows: Rows, path: Path) -> bool:
    return path[0] in rows.table.source.schema.names and values_at(rows, path).null_count < len(rows)


def _findings_of(scope: Scope, column: str, measure: Measure) -> list[Finding]:
    metrics = {path[0] for path in (measure.path, *measure.estimate.values())} if measure.is_leading else set()
    return [each for each in scope.findings.get(column, ()) if each.metric in metrics]


def _marked(scope: Scope, column: str, measure: Measure, series: np.ndarray, band: Band | None) -> list[Finding]:
    """One slice's finding belongs on the whole table's line only where it moves that line out of its band."""
    board, is_out = scope.board, (series < band.low) | (series > band.high) if band else np.zeros(len(series), bool)
    return [
        each
        for each in _findings_of(scope, column, measure)
        if (each.slice_key, each.model_id) == (board.slice.key, board.model)
        or is_out[board.axis.place_of(each.window.start)]
    ]


def _band(scope: Scope, column: str, measure: Measure, series: np.ndarray) -> Band | None:
    band = scope.band(column, measure.path[0]) if measure.is_leading else None
    # A custom drift metric's band is for one of the two comparisons, and its figures tell which.
    is_other = band and measure.is_drift and (np.abs(series - band.actual) > 1e-6 * np.abs(series)).any()
    return None if is_other else band


def split(scope: Scope, rows: Rows, by: str, measure: Measure, key: str, subject: str) -> Chart | None:
    """Return a line for each slice or model among one column's rows, with its findings. `by` tells them apart."""
    axis, is_score = scope.board.axis, measure.applies_to == Kind.TABLE and not measure.inputs
    source = Selection(rows, START | columns(by, *["count"] * is_score) | {measure.name: measure.path})
    values, doc = floats(source[measure.name]), measure.doc
    if is_score and (is_tiny := _too_few(floats(source["count"]))).any():
        values, doc = np.where(is_tiny, np.nan, values), f"{doc} Windows with a handful of rows are left out."
    series, found = {}, []
    for (column, slice_key, slice_value, model), own in rows.groups(*_GROUP, scope.board.model_column).items():
        if not np.isnan(values[own]).all():
            line = series[shown(slice_value if by == "slice_value" else model)] = axis.spread(
                rows.starts[own], values[own]
            )
            findings, group = _findings_of(scope, column, measure), (slice_key, slice_value, model)
            found += marks(axis, (f for f in findings if (f.slice_key, f.slice_value, f.model_id) == group), line)
    if not series:
        return None
    drawing = lines(axis, dict(sorted(series.items())), measure.unit, found)
    return Chart(key, f"{measure.title} by {subject}", [source], drawing, doc=doc)


def _too_few(counts: np.ndarray) -> np.ndarray:
    """Tell the windows whose score says nothing beside the others', as when a version is all but retired."""
    return np.asarray(counts < min(_FEW_ROWS, counts.max(initial=0) / 50))


def by_class(axis: Axis, rows: Rows, maps: pa.Array) -> dict[str, np.ndarray]:
    """Return the series of the classes that occur most often."""
    entries = maps.cast(pa.list_(pa.struct([maps.type.key_field, maps.type.item_field])))
    names, values = entries.flatten().flatten()
    starts, values, coded = (
        rows.starts[to_numpy(entries.value_parent_indices())],
        floats(values),
        names.dictionary_encode(),
    )
    codes, texts = to_numpy(coded.indices), coded.dictionary.to_pylist()
    kept = sorted(np.argsort(-np.bincount(codes), kind="stable")[:SERIES_COLOURS], key=lambda code: texts[code])
    return {f"class {texts[code]}": axis.spread(starts[codes == code], values[codes == code]) for code in kept}


def _recent(axis: Axis, rows: Rows, values: pa.Array) -> Grid:
    latest = np.argsort(-rows.starts)[:_RECENT].tolist()
    cells = [[Cell(axis.name(rows.starts[row])), Cell(as_text(plain(values[row].as_py())))] for row in latest]
    return Grid(["Window", "Value"], cells, frozenset({1}))
