"""The daily series that a table's completeness is judged on. Each ends with the day to judge."""

from typing import NamedTuple

import numpy as np

from limno.forecast import MIN_HISTORY
from limno.forecast.calendar import DAY
from limno.forecast.spread import Floats
from limno.health.days import Days
from limno.health.history import History, Tally

LEAST_NULL_RISE = {"high": 0.02, "medium": 0.05, "low": 0.2}
_LEAST_ROWS_FOR_SHARES = 30


class Series(NamedTuple):
    days: Days
    values: Floats  # [series, day]
    names: tuple[str, ...] = ("",)
    noise: Floats | float = 0.0

    @property
    def can_be_judged(self) -> bool:
        return _known(self.values[0, :-1]) >= MIN_HISTORY


def rows_by_commit(history: History, times: Floats, committed: Floats, end: float, overdue_since: float) -> Series:
    """Count the rows that each day's commits brought. The first day holds the initial load, so it is left out."""
    days = Days.covering(times[0], end)
    rows = days.sum(times, history.new)
    # However often a table is written over in a day, that day gave it no more rows than it held.
    held = _by_day(np.fmax, days, times, history.totals)
    rows[0] = np.where(held < rows[0], held, rows[0])
    tally = history.tally
    if len(tally.labels) > 1:
        rows = np.vstack([rows, days.sum(committed, tally.new, tally.segment, len(tally.labels))[1:]])
        first_counted = days.place(committed[:1]).min(initial=days.length)
        rows[1:, : max(0, first_counted + 1)] = np.nan  # that day holds all the rows from before it
    if days.place(times[:1])[0] >= 0:
        rows[:, 0] = np.nan
    had_commits = bool(np.searchsorted(times, end) > np.searchsorted(times, end - DAY))
    had_rows_last_week = days.length > 7 and rows[0, -8] > 0
    return _up_to_last_load(days, rows, tally.labels, overdue_since < end or (had_commits and had_rows_last_week))


def rows_by_event(tally: Tally, days: Days, is_overdue: bool) -> Series:
    is_dated = ~np.isnan(tally.newest)
    rows = days.sum(tally.newest[is_dated], tally.net[is_dated], tally.segment[is_dated], len(tally.labels))
    if not tally.is_date:
        rows[:, 0] = np.nan  # the events may begin at any time of their first day
    return _up_to_last_load(days, np.maximum(rows, 0), tally.labels, is_overdue)


def _up_to_last_load(days: Days, rows: Floats, labels: tuple[str, ...], is_overdue: bool) -> Series:
    """Whether a day should have had rows at all is a matter of freshness, so empty days teach nothing."""
    is_empty = rows[0] == 0
    is_empty[-1] &= not is_overdue
    rows[:, is_empty] = np.nan
    rows[np.nancumsum(rows, 1) == 0] = np.nan  # a segment has no history from before its first row
    length = int((~is_empty).nonzero()[0].max(initial=0)) + 1
    return Series(Days(days.end - (days.length - length) * DAY, length), rows[:, :length], labels)


def totals(history: History, times: Floats, end: float) -> Series:
    """Give the table's size at the end of each day that changed it."""
    days = Days.covering(times[0], end - (end - times[-1] - 1e-3) // DAY * DAY)
    stops = np.searchsorted(days.place(times), np.arange(days.length + 1))
    return Series(days, np.where(np.diff(stops) > 0, history.totals[stops[1:] - 1], np.nan)[None])


def ever_shrinks(sizes: Series) -> bool:
    """Whether losing rows is part of the table's life, as with a retention period, and not a single incident."""
    earlier = sizes.values[0, -100:-1]
    return bool(np.count_nonzero(np.diff(earlier[~np.isnan(earlier)]) < 0) >= 2)


def usual_low_point(history: History, times: Floats, days: Days) -> float:
    """Return how small the table commonly gets within a day, as when a job deletes and then inserts."""
    lowest = _by_day(np.fmin, days, times, history.totals)[-8:-1]
    return float(np.sort(lowest)[_known(lowest) // 2]) if len(lowest) else np.nan


def null_shares(history: History, times: Floats, days: Days, least_rise: float) -> Series:
    """Give the share of nulls in each day's new files, for the columns where the last day's could be a rise."""
    first, stop = np.searchsorted(times, [days.end - DAY, days.end])
    written = history.written[first:stop].sum()
    is_candidate = np.nansum(history.nulls[first:stop], 0) > least_rise * written
    columns = is_candidate.nonzero()[0] if written >= _LEAST_ROWS_FOR_SHARES else ()
    shares, noise = np.empty((2, len(columns), days.length))
    for row, column in enumerate(columns):
        nulls = history.nulls[:, column]
        counted = days.sum(times, history.written * ~np.isnan(nulls))[0]
        counted[counted == 0] = np.nan
        shares[row] = days.sum(times, np.nan_to_num(nulls))[0] / counted
        usual = np.nansum(shares[row, -8:]) / max(1, _known(shares[row, -8:]))
        noise[row] = np.sqrt(usual * (1 - usual) / counted)
    return Series(days, shares, tuple(history.columns[column] for column in columns), noise)


def _known(values: Floats) -> int:
    return int(np.count_nonzero(~np.isnan(values)))


def _by_day(reduce: np.ufunc, days: Days, times: Floats, values: Floats) -> Floats:
    index = days.place(times)
    inside = (index >= 0) & (index < days.length)
    reduced = np.full(days.length, np.nan)
    reduce.at(reduced, index[inside], values[inside])
    return reduced
