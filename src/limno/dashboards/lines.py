"""Series drawn on a board's axis, with findings and unfinished windows marked."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from limno.dashboards import figures
from limno.dashboards.axis import Axis
from limno.dashboards.figures import Figure, Trace
from limno.dashboards.page import shortened
from limno.dashboards.scope import Band
from limno.profiling.clock import instant_of, time_of
from limno.spec.findings import SEVERITIES, Finding

_LONGEST_NAME = 28  # characters, in a legend


def lines(axis: Axis, series: Mapping[str, np.ndarray], unit: str, more: Sequence[Trace] = ()) -> Figure:
    traces = [
        trace
        for place, (name, values) in enumerate(series.items())
        for trace in line_parts(axis, shortened(name, _LONGEST_NAME), values, place)
    ]
    return on_axis(axis, [*traces, *more], unit, showlegend=True, height=figures.HEIGHT + 30, yaxis=from_zero(unit))


def line_parts(axis: Axis, name: str, values: np.ndarray, series: int) -> list[Trace]:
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
    return [solid, dotted | look | {"showlegend": False, "legendgroup": str(series), "cliponaxis": False}]


def with_estimate(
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


def on_axis(axis: Axis, traces: Sequence[Trace], unit: str, **layout: Any) -> Figure:
    behind = shapes(axis, fillcolor="var(--chart-unfinished)", layer="below")
    return figures.over_time(traces, x=axis.x, unit=unit, shapes=behind, xaxis=axis.ticks, **layout)


def from_zero(unit: str) -> dict[str, Any]:
    return {"rangemode": "tozero"} if unit in ("%", "rows") else {}


def limits(values: np.ndarray, band: Band) -> dict[str, Any]:
    """A few wide stretches of a band, as while it learns, must not flatten the line."""
    highs, values = np.sort(band.high[np.isfinite(band.high)]), values[np.isfinite(values)]
    if not (len(highs) and len(values)):
        return {}
    top = max(values.max(), highs[len(highs) * 4 // 5])
    return {"autorangeoptions": {"clipmax": float(top + (top - values.min()) / 5)}} if top > values.min() else {}


def moment(seconds: float, axis: Axis) -> str:
    return clock_at(seconds, axis) or "–"


def clock_at(seconds: float, axis: Axis) -> str | None:
    return figures.clock_times([time_of(round(seconds) * 10**6)], axis.zone)[0] if abs(seconds) < 6e10 else None
