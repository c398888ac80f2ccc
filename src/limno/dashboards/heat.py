"""Columns by windows, with findings marked."""

from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np

from limno.dashboards import figures
from limno.dashboards.board import Board
from limno.dashboards.lines import shapes
from limno.dashboards.page import Cell, Chart, shortened
from limno.dashboards.selection import floats
from limno.profiling.clock import instant_of
from limno.spec.findings import SEVERITIES, Finding
from limno.spec.words import counted

MOST_ROWS = 30
_ROW_HEIGHT, _AXIS_HEIGHT = 24, 44  # pixels; board.css lines the labels up with the first
_COLOURS = [[0, "var(--chart-heat-0)"], [0.45, "var(--chart-heat-1)"], [1, "var(--chart-heat-2)"]]
_TOPS = (20, 30, 50, 100)  # what the darkest colour may stand for; any less would make noise look alarming


def heat_map(
    board: Board, chart: Chart, field: str, findings: Iterable[Finding], is_shown: Callable[[np.ndarray], bool]
) -> Chart | None:
    """Draw a percentage of the chart's one source. Columns with findings come first, then those that vary most."""
    axis, [source] = board.axis, chart.sources
    values, starts = floats(source[field]), source.rows.starts
    series = {name: axis.spread(starts[own], values[own]) for (name,), own in source.rows.groups("column_name").items()}
    series = {name: own for name, own in series.items() if is_shown(own)}
    if not series:
        return None
    worst: dict[tuple[str, int], Finding] = {}
    weights = dict.fromkeys(series, 0.0)
    for finding in sorted(findings, key=lambda each: each.score):
        if finding.column_name in series:
            worst[finding.column_name, instant_of(finding.window.start)] = finding
            weights[finding.column_name] += min(finding.score, 10)
    names = sorted(series, key=lambda name: (-weights[name], -_swing(series[name][~axis.is_unfinished]), name))[
        :MOST_ROWS
    ]
    cells = np.array([series[name] for name in names])
    # Columns that always differ, such as the day of the month, must not wash out the rest.
    usual = np.median([np.nanmax(own) for own in cells])
    top = next((top for top in _TOPS if top >= usual), 100)
    heat = {
        "type": "heatmap", "z": cells.round(2).tolist(), "y": names, "zmin": 0, "zmax": top, "colorscale": _COLOURS,
        "showscale": False, "ygap": 3, "xgap": 1 if len(axis) <= 100 else 0, "hoverongaps": False,
        "hovertemplate": "%{y}<br>%{x}: %{z:.1f}%<extra></extra>",
    }  # fmt: skip
    traces = [heat]
    for severity in SEVERITIES:
        own = [(key, each) for key, each in worst.items() if each.severity == severity and key[0] in names]
        if own:
            x = [axis.x[place] for place in axis.places(np.array([start for (_, start), _ in own]))]
            traces.append(figures.marks(x, [key[0] for key, _ in own], [each.message for _, each in own], severity))
    veil = {"fillcolor": "var(--chart-veil)", "line": {"width": 1, "dash": "dot", "color": figures.MUTED}}
    drawing = figures.figure(
        traces, x=axis.x, height=_ROW_HEIGHT * len(names) + _AXIS_HEIGHT, showlegend=False, hovermode="closest",
        hoverdistance=6, margin={"l": 0, "r": 14, "t": 0, "b": _AXIS_HEIGHT, "autoexpand": False},
        shapes=shapes(axis, **veil), xaxis={"type": "date", "showline": False} | axis.ticks,
        yaxis={"type": "category", "visible": False, "range": [len(names) - 0.5, -0.5], "categoryarray": names},
    )  # fmt: skip
    more = f"These are {len(names)} of {counted(len(series), 'column')}. See them all."
    return replace(
        chart,
        figure=drawing,
        labels=[Cell(shortened(name, 200), {"column": name}) for name in names],
        scale=f"{top}%" + " or more" * (top < 100),
        more=Cell(more, {"view": "columns"}) if len(series) > len(names) else None,
        is_wide=True,
    )


def _swing(values: np.ndarray) -> float:
    known = values[~np.isnan(values)]
    return float(known.max() - known.mean() + known.mean() / 100) if len(known) else 0
