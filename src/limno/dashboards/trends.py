"""Any measure over time: alone, with its expected range and findings, or as a line for each slice, model or class."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from limno.dashboards import figures
from limno.dashboards.axis import Axis
from limno.dashboards.figures import SERIES_COLOURS, Figure, Trace
from limno.dashboards.filters import shown
from limno.dashboards.measures import Measure
from limno.dashboards.page import Cell, Chart, Grid, number, shortened
from limno.dashboards.reading import Rows
from limno.dashboards.scope import Band, Scope
from limno.dashboards.selection import START, Path, Selection, columns, floats, values_at
from limno.lake.arrays import to_numpy
from limno.profiling.clock import instant_of, time_of
from limno.spec.findings import SEVERITIES, Finding
from limno.spec.text import as_text, plain
from limno.stats.columns import Kind

_LONGEST_NAME = 28  # characters, in a legend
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
    chart, values = Chart(key, measure.title, [source], doc=measure.doc), source[measure.name]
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
        drawing = _with_estimate(axis, series, guesses[0], guesses[1], findings)
        drawing["data"][:0] = (trace | {"showlegend": False} for trace in shaded)
        return replace(chart, figure=drawing, doc=f"{chart.doc} {_ESTIMATE_DOC}")
    traces = [*shaded, *_line(axis, measure.title, series, 0), *marks(axis, findings, series)]
    if is_time:
        traces = [trace | {"y": [_clock(value, axis) for value in trace["y"]]} for trace in traces]
    side = {"type": "date", "hoverformat": "%d %b %Y, %H:%M:%S"} if is_time else _from_zero(measure.unit)
    limits = _limits(known, band) if band else {}
    return replace(chart, figure=_figure(axis, traces, measure.unit, showlegend=False, yaxis=side | limits))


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


def _limits(values: np.ndarray, band: Band) -> dict[str, Any]:
    """A few wide stretches of a band, as while it learns, must not flatten the line."""
    highs, values = np.sort(band.high[np.isfinite(band.high)]), values[np.isfinite(values)]
    if not (len(highs) and len(values)):
        return {}
    top = max(values.max(), highs[len(highs) * 4 // 5])
    return {"autorangeoptions": {"clipmax": float(top + (top - values.min()) / 5)}} if top > values.min() else {}


def _with_estimate(
    axis: Axis, realised: np.ndarray, guess: np.ndarray, error: np.ndarray, findings: Sequence[Finding]
) -> Figure:
    margin = figures.band(guess - 2 * error, guess + 2 * error, name="Sampling error")
    margin[1] |= {"fillcolor": "var(--chart-band-2)"}
    drawing = lines(
        axis,
        {"With labels": realised, "Estimated": guess},
        "",
        marks(axis, findings, np.where(np.isnan(realised), guess, realised)),
    )
    return drawing | {"data": [margin[0], margin[1] | {"legendrank": 2000}, *drawing["data"]]}


def split(scope: Scope, rows: Rows, by: str, measure: Measure, key: str, subject: str) -> Chart | None:
    """Return a line for each slice or model among one column's rows, with its findings. `by` tells them apart."""
    axis, is_score = scope.board.axis, measure.applies_to == Kind.TABLE and not measure.inputs
    source = Selection(rows, START | columns(by, *["count"] * is_score) | {measure.name: measure.path})
    values, doc = floats(source[measure.name]), measure.doc
    if is_score and (is_tiny := too_few(floats(source["count"]))).any():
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


def too_few(counts: np.ndarray) -> np.ndarray:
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


def lines(axis: Axis, series: Mapping[str, np.ndarray], unit: str, more: Sequence[Trace] = ()) -> Figure:
    traces = [
        trace
        for place, (name, values) in enumerate(series.items())
        for trace in _line(axis, shortened(name, _LONGEST_NAME), values, place)
    ]
    return _figure(axis, [*traces, *more], unit, showlegend=True, height=figures.HEIGHT + 30, yaxis=_from_zero(unit))


def marks(axis: Axis, findings: Iterable[Finding], series: np.ndarray) -> list[Trace]:
    """Put findings on a line, or at their own figure where it has a gap."""
    points: dict[str, list[tuple[str, float, str]]] = {severity: [] for severity in SEVERITIES}
    for finding in findings:
        place = axis.places(np.array(instant_of(finding.window.start)))
        height = series[place] if np.isfinite(series[place]) else finding.actual or 0
        points[finding.severity].append((axis.x[place], float(height), finding.message))
    return [
        figures.marks([at[0] for at in own], [at[1] for at in own], [at[2] for at in own], severity, showlegend=False)
        for severity, own in points.items()
        if own
    ]


def shapes(axis: Axis, **look: Any) -> list[dict[str, Any]]:
    """Return a rectangle with this look over each run of unfinished windows, and a line at the window chosen."""
    turns = [
        axis.edge(place) for place in np.flatnonzero(np.diff(axis.is_unfinished, prepend=False, append=False)).tolist()
    ]
    upright = {"yref": "paper", "y0": 0, "y1": 1}
    box = upright | {"type": "rect", "line": {"width": 0}} | look
    found = [box | {"x0": first, "x1": last} for first, last in zip(turns[::2], turns[1::2], strict=True)]
    if axis.chosen:
        x, line = axis.x[axis.place_of(axis.chosen)], {"width": 1, "dash": "4px,3px", "color": "var(--chart-text)"}
        found.append(upright | {"type": "line", "x0": x, "x1": x, "line": line, "layer": "between"})
    return found


def moment(seconds: float, axis: Axis) -> str:
    return _clock(seconds, axis) or "–"


def _clock(seconds: float, axis: Axis) -> str | None:
    return figures.clock_times([time_of(round(seconds) * 10**6)], axis.zone)[0] if abs(seconds) < 6e10 else None


def _line(axis: Axis, name: str, values: np.ndarray, series: int) -> list[Trace]:
    """Unfinished windows are hollow dots on a dotted line."""
    is_open = axis.is_unfinished & ~np.isnan(values)
    solid = figures.line(name, np.where(is_open, np.nan, values), series=series, legendgroup=str(series))
    if not is_open.any():
        return [solid]
    padded = np.pad(is_open, 1)
    places = np.flatnonzero(is_open | padded[2:] | padded[:-2])
    dotted = figures.line(f"{name} (unfinished)", values[places], x=[axis.x[place] for place in places], series=series)
    marker = {"symbol": "circle-open", "size": (7 * is_open[places]).tolist(), "opacity": 1}
    hover = np.where(is_open[places], "all", "skip").tolist()
    look = {"mode": "lines+markers", "marker": marker, "line": dotted["line"] | {"dash": "dot"}, "hoverinfo": hover}
    return [solid, dotted | look | {"showlegend": False, "legendgroup": str(series)}]


def _figure(axis: Axis, traces: Sequence[Trace], unit: str, **layout: Any) -> Figure:
    behind = shapes(axis, fillcolor="var(--chart-unfinished)", layer="below")
    return figures.over_time(traces, x=axis.x, unit=unit, shapes=behind, xaxis=axis.ticks, **layout)


def _from_zero(unit: str) -> dict[str, Any]:
    return {"rangemode": "tozero"} if unit in ("%", "rows") else {}


def _recent(axis: Axis, rows: Rows, values: pa.Array) -> Grid:
    latest = np.argsort(-rows.starts)[:_RECENT].tolist()
    cells = [[Cell(axis.name(rows.starts[row])), Cell(as_text(plain(values[row].as_py())))] for row in latest]
    return Grid(["Window", "Value"], cells, frozenset({1}))
