"""Columns that change because time passes: ids, counters and parts of the date. They are known by how they behave."""

from datetime import timedelta

import numpy as np

from limno.findings.arithmetic import before, earlier_mean, earlier_sum, ever, latest_known
from limno.findings.history import History
from limno.forecast import MIN_HISTORY

_INTEGERS = ("tinyint", "smallint", "int", "bigint")
_NEARLY_ALL = 0.9
_CHANGES_OF_HABIT = 3  # a fault and its repair make two
_MONTH_EDGE = np.timedelta64(14, "h")  # the column may keep another time zone
_WEEK = np.timedelta64(7, "D")
_YEAR = 365 * 86_400


def is_integer(history: History) -> np.ndarray:
    return np.asarray(np.isin(history.types[:, :-1], _INTEGERS).any(1))


def keeps_time(history: History) -> np.ndarray:
    """Return [column, window]: whether, from what it has done so far, a change in its values is no news."""
    whole = slice(history.width)
    distinct, count, lowest, highest = (history.of(name, whole) for name in ("distinct_count", "count", "min", "max"))
    turnover = np.fmax(history.drift_of("ks_test:statistic", whole), history.drift_of("tv_distance", whole))
    turnover = np.where(lowest > before(latest_known(highest)), 1, turnover)  # also across empty windows
    integers = is_integer(history)[:, None]
    is_key = integers & (distinct >= _NEARLY_ALL * count)
    is_replaced = (turnover >= _NEARLY_ALL) | ((turnover >= 0.5) & (is_key | (distinct <= 2)))
    always_moves = earlier_mean(np.where(np.isnan(turnover), np.nan, is_replaced))[0] >= 0.5

    is_single = (earlier_mean(np.where(count > 1, distinct == 1, np.nan))[0] >= 0.5) & (distinct <= 2)
    counts_up = integers & (highest == before(latest_known(highest)) + 1)
    turns_with_month = _starts_month(history) & (turnover >= 0.5)
    has_habit = earlier_sum(is_single & (turnover >= 0.5)) >= _CHANGES_OF_HABIT
    # A value that has lasted no longer than a week may be the day's or the week's.
    starts = history.timeline.local_starts
    turns_early = (starts - starts[0] <= _WEEK) & (turnover >= 0.5) & (history.timeline.granularity is not None)
    ticks = ever(is_single & (counts_up | turns_with_month | turns_early | has_habit))

    seconds = history.timeline.starts / 1e6
    is_epoch = np.any([np.abs(highest / unit - seconds) < _YEAR for unit in (1, 1e3, 1e6, 1e9)], axis=0)
    is_unproven = (history.age < MIN_HISTORY) & _may_keep_time(history, distinct, is_key)
    return np.asarray(always_moves | ticks | is_epoch | is_unproven)


def _may_keep_time(history: History, distinct: np.ndarray, is_key: np.ndarray) -> np.ndarray:
    """Before its habits show: a key that has moved on without spreading, or no more values than a window has days."""
    whole = slice(history.width)
    spreads = history.with_baseline("stddev", whole)
    reference = np.where(np.isnan(spreads[:, -1:]), before(spreads[:, :-1]), spreads[:, -1:])
    is_id = is_key & ~(spreads[:, :-1] > 20 * reference)
    most = np.fmax.accumulate(distinct, axis=1)
    days = min(history.timeline.step / timedelta(days=1), 7) if history.timeline.granularity else 0
    is_few = (most <= days + 1) & (2 * most <= history.with_baseline("distinct_count", whole)[:, -1:])
    is_float = np.isin(history.types[:, :-1], ("float", "double")).any(1, keepdims=True)
    return np.asarray(is_id | (((most == 1) | is_few) & ~is_float))


def _starts_month(history: History) -> np.ndarray:
    starts, step = history.timeline.local_starts, np.timedelta64(history.timeline.step)
    earlier, later = starts - step - _MONTH_EDGE, starts + step + _MONTH_EDGE
    is_edge = earlier.astype("datetime64[M]") != later.astype("datetime64[M]")
    return np.asarray(is_edge & (history.timeline.granularity is not None))
