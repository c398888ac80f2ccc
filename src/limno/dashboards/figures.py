"""Figures for plotly.js, as plain dicts, and the HTML that carries one to `static/charts.js`.

That script shows every string as text, except for hover and text templates: never put users' text in those.
Colours are CSS, so that they follow the theme. A trace with no `x` takes the figure's.
"""

import math
from collections.abc import Iterable, Sequence
from datetime import datetime, tzinfo
from typing import Any

import numpy as np
from markupsafe import Markup
from numpy.typing import ArrayLike
from pydantic_core import to_json

Figure = dict[str, Any]
Trace = dict[str, Any]

HEIGHT = 210  # pixels
MUTED, BAND = "var(--chart-muted)", "var(--chart-band)"
SERIES_COLOURS = 6
_DASHES = ("solid", "6px,2px", "2px,2px", "10px,2px,2px,2px", "14px,3px", "4px,4px")
_SYMBOLS = {"low": "circle", "medium": "diamond", "high": "triangle-up"}  # so that colour is never the only signal
_SIZES = {"low": 7, "medium": 8, "high": 11}
_MANY_POINTS = 150
_FEW_POINTS = 32  # up to this many, each gets a dot


def colour(series: int) -> str:
    return f"var(--chart-{series % SERIES_COLOURS + 1})"


def clock_times(times: Iterable[datetime], zone: tzinfo) -> list[str]:
    """Return instants on a zone's wall clock, which is all that plotly.js knows of time."""
    clocks = (time.astimezone(zone).replace(tzinfo=None) for time in times)
    return [clock.isoformat(" ")[:23].removesuffix(" 00:00:00") for clock in clocks]


def numbers(values: ArrayLike) -> Any:
    """Return nested lists with no more digits than a chart can show. None, NaN and infinities become gaps."""
    array = np.asarray(values, np.float64)
    sizes = np.abs(finite := array[np.isfinite(array) & (array != 0)])
    if len(finite):
        detail = min(sizes.min(), (finite.max() / 2 - finite.min() / 2) or math.inf)
        if detail > 1e-12 and sizes.max() < 1e15:
            array = array.round(max(4 - math.floor(math.log10(detail)), 0))
    return array.tolist()


def line(name: str, y: ArrayLike, *, x: Sequence[Any] | None = None, series: int = 0, **more: Any) -> Trace:
    """`series` picks its colour and dashes. `more` is any attribute of a plotly.js scatter trace."""
    is_known = np.isfinite(np.asarray(y, np.float64))
    has_dots = is_known.sum() <= _FEW_POINTS or b"\0\1\0" in b"\0%s\0" % is_known.tobytes()  # a lone point has no line
    return {
        "type": "scatter",
        "mode": "lines+markers" if has_dots else "lines",
        "name": name,
        "x": x,
        "y": numbers(y),
        "line": {
            "color": colour(series),
            "width": 1.75 if len(is_known) < _MANY_POINTS else 1.25,
            "dash": _DASHES[series % len(_DASHES)],
        },
        "marker": {"size": 5 if len(is_known) <= _FEW_POINTS else 3},
    } | more


def bars(name: str, y: ArrayLike, *, x: Sequence[Any] | None = None, series: int = 0, **more: Any) -> Trace:
    return {"type": "bar", "name": name, "x": x, "y": numbers(y), "marker": {"color": colour(series)}} | more


def band(low: ArrayLike, high: ArrayLike, *, x: Sequence[Any] | None = None, name: str = "Expected") -> list[Trace]:
    """Return the two traces of a shaded range. List them first, so that it lies behind."""
    edge = {"type": "scatter", "mode": "lines", "x": x, "line": {"width": 0, "color": BAND}, "connectgaps": True}
    lows = numbers(low)
    hover = {"customdata": lows, "hovertemplate": "%{customdata:,.6~r} to %{y:,.6~r}"}
    return [
        edge | {"y": lows, "showlegend": False, "hoverinfo": "skip"},
        edge | {"y": numbers(high), "name": name, "fill": "tonexty", "fillcolor": BAND} | hover,
    ]


def marks(x: Sequence[Any], y: Sequence[Any], texts: Sequence[str], severity: str = "high", **more: Any) -> Trace:
    """Return points that stand out, such as findings, each with a sentence for its tooltip."""
    outline = {"color": "var(--chart-paper)", "width": 1}
    return {
        "type": "scatter",
        "mode": "markers",
        "name": severity.title(),
        "x": x,
        "y": y,
        "text": texts,
        "hovertemplate": "%{text}<extra></extra>",
        "cliponaxis": False,
        "marker": {
            "color": f"var(--chart-{severity})",
            "symbol": _SYMBOLS[severity],
            "size": _SIZES[severity],
            "line": outline,
        },
    } | more


def over_time(traces: Sequence[Trace], *, x: Sequence[str] | None = None, unit: str = "", **layout: Any) -> Figure:
    """Return a figure with `clock_times` along the bottom. `layout` adds to plotly.js's layout, key by key."""
    own = {"xaxis": {"type": "date"}, "yaxis": {"ticksuffix": "%" if unit == "%" else ""}, "hovermode": "x unified"}
    return figure(traces, x=x, **own | {key: _merged(own.get(key), value) for key, value in layout.items()})


def figure(traces: Sequence[Trace], *, x: Sequence[Any] | None = None, **layout: Any) -> Figure:
    return {"data": list(traces), "x": x, "layout": {"height": HEIGHT} | layout}


def _merged(old: Any, new: Any) -> Any:
    return old | new if isinstance(old, dict) else new


def embed(drawing: Figure, label: str) -> Markup:
    """Return the element that the figure is drawn in. `label` says what it shows to those who cannot see it."""
    text = to_json(drawing, inf_nan_mode="null").decode().replace("<", "\\u003c")
    element = Markup('<div class="chart" role="img" aria-label="{}"><script type="application/json">{}</script></div>')
    return element.format(label, Markup(text))
