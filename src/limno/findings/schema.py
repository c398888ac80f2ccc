"""Columns that appear, disappear or change their type."""

from collections.abc import Iterator

import numpy as np

from limno.findings.arithmetic import before, earlier_sum, ever
from limno.findings.history import History
from limno.forecast import MIN_HISTORY
from limno.spec.findings import Finding, FindingKind, Severity, Window

_SCORES: dict[Severity, float] = {"low": 1.0, "medium": 2.0, "high": 4.0}
_MANY = 30  # values, so that a column that is nearly always null does not count as new


def schema_change(window: Window, granularity: str | None, column: str, old: str, new: str) -> Finding:
    """`old` and `new` are type names, or "" for a column that is not there."""
    if not old:
        return _finding(window, granularity, column, "low", f"{column} is a new column, of type {new}.")
    if not new:
        return _finding(window, granularity, column, "high", f"The column {column}, of type {old}, is gone.")
    return _finding(window, granularity, column, "medium", f"{column} has changed its type from {old} to {new}.")


def is_filling(history: History) -> np.ndarray:
    """[column, window]: it has values after having had none, as a column added to a time series does."""
    counts = history.of("count", slice(history.width))
    had_none = (history.age >= MIN_HISTORY) & ~before(ever(counts > 0), False) & before(ever(counts == 0), False)
    return np.asarray(had_none & (counts >= _MANY))


def was_just_filled(history: History) -> np.ndarray:
    filling = is_filling(history)
    return np.asarray(filling | (earlier_sum(filling, 2 * MIN_HISTORY) > 0))


def findings(history: History) -> Iterator[Finding]:
    timeline = history.timeline
    windows = np.flatnonzero(history.sizes[0] > 0)
    types = history.types[:, windows]
    # The windows of a time series are all recomputed when its schema changes, so only snapshots show that.
    has_changed = (types[:, 1:] != types[:, :-1]) & (timeline.granularity is None)
    has_changed &= ~(np.char.startswith(types[:, 1:], "struct") & np.char.startswith(types[:, :-1], "struct"))
    for column, place in zip(*has_changed.nonzero(), strict=True):
        old, new = types[column, place : place + 2]
        yield schema_change(
            timeline.window(windows[place + 1]), timeline.granularity, history.columns[column], old, new
        )
    for column, window in zip(*is_filling(history).nonzero(), strict=True):
        name = history.columns[column]
        yield _finding(timeline.window(window), timeline.granularity, name, "low", f"{name} has its first values.")
    for window in windows[:1]:
        for column in np.flatnonzero((history.types[:, -1] != "") & (types[:, 0] == "")):
            message = f"The baseline has a column {history.columns[column]}, which the table lacks."
            yield _finding(timeline.window(window), timeline.granularity, history.columns[column], "low", message)


def _finding(window: Window, granularity: str | None, column: str, severity: Severity, message: str) -> Finding:
    return Finding(
        window=window, granularity=granularity, kind=FindingKind.SCHEMA, column_name=column, metric="data_type",
        severity=severity, score=_SCORES[severity], message=message,
    )  # fmt: skip
