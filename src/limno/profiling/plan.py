"""Cutting work into tasks: by window, then by column, and a very large window also by file."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from math import ceil

import numpy as np

from limno.profiling.spans import Span
from limno.stats.columns import Column, Kind

_SORTED = Kind.FLOAT | Kind.DECIMAL | Kind.TIME | Kind.COLLECTION | Kind.STRUCT | Kind.BINARY
_WINDOW_COST = 2000  # a window's metric rows cost about as much as this many source rows
_FEWEST_WINDOWS = 12  # in a task, since each also measures the window before its first


@dataclass(frozen=True)
class Sizes:
    """In values, which are rows × columns, unless named otherwise."""

    smallest_task: int = 200_000
    largest_task: int = 200_000_000
    window: int = 16_000_000  # of which one task keeps distributions until the next window is compared
    held: int = 32_000_000  # of later windows, that a task holds because they share files with the current one
    unsplit_rows: int = 200_000_000  # a larger window is reduced file group by file group, then merged


def divide(span: Span, columns: Sequence[Column], workers: int, sizes: Sizes) -> list[tuple[Span, list[list[Column]]]]:
    """Return parts of the span, each with groups of columns that are a task each."""
    costs = np.cumsum(span.windows["rows"] + _WINDOW_COST)
    values = int(costs[-1]) * len(columns)
    task_count = max(
        min(2 * workers if workers > 1 else 1, values // sizes.smallest_task), ceil(values / sizes.largest_task), 1
    )
    part_count = max(1, min(ceil(task_count / 2), len(costs) // _FEWEST_WINDOWS))
    stops = np.unique(np.searchsorted(costs, costs[-1] * np.arange(1, part_count + 1) // part_count) + 1)
    parts = [span.part(first, stop) for first, stop in pairwise([0, *stops.tolist()])]
    divided = []
    for part in parts:
        kept = int(part.windows["rows"][:-1].max(initial=0)) * len(columns)
        divided.append((part, _deal(columns, max(ceil(task_count / len(parts)), ceil(kept / sizes.window)))))
    return divided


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


def split_by_file(span: Span, sizes: Sizes) -> list[Span]:
    """Return each window that is too large as several spans, with some of its files each."""
    parts = []
    for index in np.flatnonzero(span.windows["rows"] > sizes.unsplit_rows):
        window = replace(span, windows=span.windows[index : index + 1]).part(0, 1)
        part_of = np.cumsum([piece.rows for piece in window.pieces]) // sizes.unsplit_rows
        for part in np.unique(part_of):
            parts.append(
                replace(window, pieces=[window.pieces[number] for number in np.flatnonzero(part_of == part).tolist()])
            )
    return parts
