"""A column's values in one window beside those it is compared with, and its commonest values over time."""

import math
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from limno.dashboards import figures
from limno.dashboards.axis import Axis
from limno.dashboards.figures import SERIES_COLOURS
from limno.dashboards.filters import shown
from limno.dashboards.lines import lines, marks
from limno.dashboards.page import Cell, Chart, Grid, number
from limno.dashboards.reading import Rows
from limno.dashboards.selection import START, Computed, Selection, columns, floats
from limno.lake.arrays import to_numpy
from limno.spec.findings import Finding

_BINS = 30  # at most
_TAIL = 10  # quantiles at each end that may lie beyond the bins
_NUDGE = 1e-9  # of a bin, so that 0.3 is in the bin that starts at 3 × 0.1
_TOP_VALUES, _TOP_OF_OTHER = 8, 3
_ITEMS = columns("count", "distinct_count", "frequent_items")


def histogram(sides: Mapping[str, Rows], *, is_whole: bool) -> Chart | None:
    """The 1,000 quantiles after the minimum each stand for 0.1% of the values."""
    quantiles = {name: floats(rows.column("quantiles").flatten()) for name, rows in sides.items()}
    ends = np.array([end for own in quantiles.values() if len(own) for end in own[[_TAIL, -1 - _TAIL]]])
    if not len(ends := ends[np.abs(ends) < 1e300]):
        return None
    low, step, count = _bins(float(ends.min()), float(ends.max()), is_whole)
    top = low + (count - 0.5) * step

    def shares(rows: Rows) -> pa.Array:
        places = np.floor((floats(rows.column("quantiles").flatten())[1:].clip(low, top) - low) / step + _NUDGE)
        return pa.array([np.bincount(places.astype(int), minlength=count)[:count] / 10])

    place = f"floor((least(greatest(q, {low!r}D), {top!r}D) - {low!r}D) / {step!r}D + {_NUDGE!r}D)"
    share = f"size(filter(slice(quantiles, 2, 1000),\n    q -> {place} = bin)) / 10"
    sql = f"transform(sequence(0, {count - 1}), bin -> {share})"
    sources = {
        name: Selection(sides[name], {"percent_by_bin": Computed(sql, shares)})
        for name in sides
        if len(quantiles[name])
    }
    edges = [
        f"{low + place * step:,.15g}" if step >= 1 else f"{low + place * step:,.{-math.floor(math.log10(step))}f}"
        for place in range(count + 1)
    ]
    is_single = is_whole and step == 1
    ranges = edges[:-1] if is_single else [f"{start} to under {end}" for start, end in pairwise(edges)]
    known = np.concatenate(list(quantiles.values()))
    if known.min() < low:
        ranges[0] = f"under {edges[1]}"
    if known.max() >= low + count * step:
        ranges[-1] = f"{edges[-2]} and over"
    hover: dict[str, Any] = {"customdata": ranges, "hovertemplate": "%{y:.1f}% (%{customdata})"}
    traces = [
        figures.bars(name, floats(source["percent_by_bin"].flatten()), **hover) for name, source in sources.items()
    ]
    for other in traces[1:]:
        other["marker"] = {
            "color": "var(--chart-other)",
            "pattern": {
                "shape": "/",
                "size": 4,
                "solidity": 0.35,
                "fgcolor": "var(--chart-paper)",
                "fillmode": "overlay",
            },
        }
    drawing = figures.figure(
        traces, x=[low + (place + 0.5 * (not is_single)) * step for place in range(count)], height=300, showlegend=True,
        hovermode="x unified", bargap=0.18, yaxis={"ticksuffix": "%"},
        xaxis={"separatethousands": True, "unifiedhovertitle": {"text": "Share of values"}},
    )  # fmt: skip
    doc = (
        f"Both sides are cut into the same {count} bins of {step:g}, from {edges[0]}; the outer two also hold whatever "
        "lies beyond them. Shares are counted from the quantiles, to a tenth of a point."
    )
    return Chart(
        "column.histogram",
        "Distribution",
        list(sources.values()),
        drawing,
        note="Share of the values in each bin",
        doc=doc,
    )


def _bins(low: float, high: float, is_whole: bool) -> tuple[float, float, int]:
    """Return a round first edge, a round width and how many bins reach `high`."""
    least = max((high - low) / (_BINS - 1), abs(high) * 1e-12, 1e-290) if high > low else abs(high) / 10 or 1
    power = 10.0 ** math.floor(math.log10(least))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least)
    step = 1.0 if is_whole and (step < 1 or high == low) and abs(high) < 1e12 else step
    first = math.floor(low / step) * step
    return first, step, math.floor((high - first) / step + _NUDGE) + 1


def top_values(sides: Mapping[str, Rows]) -> Chart | None:
    sources = [Selection(rows, _ITEMS) for rows in sides.values()]
    records = [source.records()[0] for source in sources]
    shares = [
        {each["item"]: 100 * each["count"] / side["count"] for each in side["frequent_items"] or ()} for side in records
    ]
    if not shares or not shares[0]:
        return None
    if len(shares) == 2 and not shares[1] and records[1]["count"]:  # too many whole numbers to have a list
        return None
    items = dict.fromkeys([*list(shares[0])[:_TOP_VALUES], *list(shares[-1])[:_TOP_OF_OTHER]])
    largest = max(share for side in shares for share in side.values())
    rows = []
    for item in items:
        # A value that is not listed is absent only if the list is complete.
        own = [
            side.get(item, 0 if len(side) >= record["distinct_count"] else None)
            for side, record in zip(shares, records, strict=True)
        ]
        cells = [
            Cell("not in top 100") if share is None else Cell(number(share, "%"), bar=100 * share / largest)
            for share in own
        ]
        if len(own) == 2:
            cells.append(
                Cell(
                    "–"
                    if own[0] is None or own[1] is None
                    else f"{own[0] - own[1]:+.1f}".replace("-", "−").replace("−0.0", "0").replace("+0.0", "0")
                )
            )
        rows.append([Cell(shown(item)), *cells])
    grid = Grid(["Value", *sides, *["Change in points"] * (len(sides) - 1)], rows)
    note = f"{len(items)} of {records[0]['distinct_count']:,}" if records[0]["distinct_count"] > len(items) else ""
    return Chart(
        "column.top", "Top values", sources, grid=grid, note=note, doc="Shares of the values that are not null."
    )


def values_over_time(axis: Axis, rows: Rows, findings: Sequence[Finding]) -> Chart | None:
    """The values that findings name, and then the commonest."""
    source = Selection(rows, START | _ITEMS)
    lists = source["frequent_items"]
    items, counts = lists.flatten().flatten()
    if not len(items) or len(rows) < 2:
        return None
    owners, coded = to_numpy(lists.value_parent_indices()), items.dictionary_encode()
    codes, totals, counts = to_numpy(coded.indices), floats(source["count"]), floats(counts)
    named = [each for each in sorted(findings, key=lambda each: -each.score) if each.category is not None]
    commonest = coded.dictionary.take(np.argsort(-np.bincount(codes, counts))[:SERIES_COLOURS]).to_pylist()
    chosen = list(dict.fromkeys([*list(dict.fromkeys(each.category for each in named))[:3], *commonest]))[
        :SERIES_COLOURS
    ]
    if len(chosen) < 2:
        return None
    is_complete = floats(lists.value_lengths()) >= floats(source["distinct_count"])
    series, found = {}, []
    for item in chosen:
        shares, own = np.where(is_complete & (totals > 0), 0.0, np.nan), codes == coded.dictionary.index(item).as_py()
        shares[owners[own]] = 100 * counts[own] / totals[owners[own]]
        series[shown(item)] = axis.spread(rows.starts, shares)
        found += marks(axis, [each for each in named if each.category == item], series[shown(item)])
    doc = "Each value's share of those that are not null. A line has a gap where its value is not in the top 100."
    return Chart(
        "column.values", "Share of the top values", [source], lines(axis, series, "%", found), doc=doc, is_wide=True
    )
