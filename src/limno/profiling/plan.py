"""Cutting work into tasks: by window, then by column, and a very large window also by file."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from math import ceil

import numpy as np

from limno.profiling.budget import Budget
from limno.profiling.spans import SMALL_FRAGMENT, Span
from limno.stats.columns import Column, Kind

_SORTED = Kind.FLOAT | Kind.DECIMAL | Kind.TIME | Kind.COLLECTION | Kind.STRUCT | Kind.BINARY
_WINDOW_COST = 2000  # a window's metric rows cost about as much as this many source rows
_FEWEST_WINDOWS = 12  # in a task, since each also measures the window before its first


def divide(
    span: Span, columns: Sequence[Column], workers: int, budget: Budget, compared_rows: int
) -> list[tuple[Span, list[list[Column]]]]:
    """Return parts of the span, each with groups of columns that are a task each.

    `compared_rows` are those of the baseline, where each task has to hold its own columns of it.
    """
    costs = np.cumsum(span.windows["rows"] + _WINDOW_COST)
    values = int(costs[-1]) * len(columns)
    task_count = max(
        min(2 * workers if workers > 1 else 1, values // budget.smallest_task), ceil(values / budget.largest_task), 1
    )
    if len(span.pieces) > task_count + costs[-1] // SMALL_FRAGMENT:  # each group of columns would open every file
        part_count = max(1, min(task_count, 2 * len(costs) // _FEWEST_WINDOWS))
    else:
        part_count = max(1, min(ceil(task_count / 2), len(costs) // _FEWEST_WINDOWS))
    stops = np.unique(np.searchsorted(costs, costs[-1] * np.arange(1, part_count + 1) // part_count) + 1)
    parts = [span.part(first, stop) for first, stop in pairwise([0, *stops.tolist()])]
    share = ceil(task_count / len(parts))
    return [
        (part, _deal(columns, max(share, ceil(_carried(part, columns, budget, compared_rows) / budget.carried))))
        for part in parts
    ]


def _carried(span: Span, columns: Sequence[Column], budget: Budget, compared_rows: int) -> float:
    """Return the bytes that one task with all the columns would hold for later windows."""
    earlier = span.windows["rows"][:-1]
    batch_rows = min(max(earlier.max(initial=0), min(earlier.sum(), budget.batch_rows)), budget.unsplit_rows)
    distributions = sum(map(budget.kept_width, columns)) * (batch_rows + (compared_rows if len(earlier) else 0))
    return float(distributions + span.most_held() * budget.width({column.path[0] for column in columns if column.path}))


def _deal(columns: Sequence[Column], count: int) -> list[list[Column]]:
    """Deal the dearest columns first, each to the lightest hand. A struct's fields are read with it, so they stay."""
    families: dict[tuple[str, ...], list[Column]] = {}
    for column in columns:
        families.setdefault(column.path[:1], []).append(column)
    hands: list[list[tuple[str, ...]]] = [[] for _ in range(min(count, len(families)))]
    costs = {name: sum(map(_cost, family)) for name, family in families.items()}
    loads = np.zeros(len(hands))
    for name in sorted(families, key=costs.__getitem__, reverse=True):
        lightest = int(loads.argmin())
        hands[lightest].append(name)
        loads[lightest] += costs[name]
    order = {name: position for position, name in enumerate(families)}
    return [[column for name in sorted(hand, key=order.__getitem__) for column in families[name]] for hand in hands]


def _cost(column: Column) -> int:
    return 4 if column.kind in _SORTED else 2 if column.kind in Kind.INTEGER | Kind.TABLE else 1


def split_by_file(span: Span, budget: Budget) -> list[Span]:
    """Return each window that is too large as several spans, with some of its files each."""
    parts = []
    for index in np.flatnonzero(span.windows["rows"] > budget.unsplit_rows):
        window = replace(span, windows=span.windows[index : index + 1]).part(0, 1)
        part_of = np.cumsum([piece.rows for piece in window.pieces]) // budget.unsplit_rows
        for part in np.unique(part_of):
            parts.append(
                replace(window, pieces=[window.pieces[number] for number in np.flatnonzero(part_of == part).tolist()])
            )
    return parts
