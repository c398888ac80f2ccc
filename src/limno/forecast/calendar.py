"""Which windows of a series are alike by the calendar."""

from collections.abc import Hashable, Iterator
from datetime import date, datetime, timedelta

import numpy as np
from numpy.typing import NDArray

DAY = 86_400
WEEK = 7 * DAY
NO_TWIN = -1
_SIGHTINGS = 3
_YEAR_END = {(12, 24), (12, 25), (12, 26), (12, 31), (1, 1)}


def seasons(seconds: NDArray[np.int64], step: int) -> list[NDArray[np.intp]]:
    """Number each window's place in the day and in the week, for the cycles that are longer than a window."""
    return [np.unique(seconds % cycle, return_inverse=True)[1] for cycle in (DAY, WEEK) if step < cycle]


def is_year_end(starts: list[datetime]) -> list[bool]:
    """Mark the days that most of the world takes off: 24 to 26 and 31 December, and 1 January."""
    return [(start.month, start.day) in _YEAR_END for start in starts]


def is_firm(starts: list[datetime], step: int) -> list[bool]:
    """Mark the windows whose occasions are beyond doubt.

    Month-end work may keep to the date or to the working days, and around a weekend the two part ways.
    """
    edges = [(start.day, _days_left(start.date()), start.weekday()) for start in starts]
    return [
        step > DAY or not ((day <= 3 or left <= 3) and (weekday >= 5 or (min(day, left) > 1 and weekday in (0, 4))))
        for day, left, weekday in edges
    ]


def _days_left(day: date) -> int:
    """Count to the month's end, with its last day as 1."""
    return ((day.replace(day=28) + timedelta(4)).replace(day=1) - day).days


def twins(starts: list[datetime], step: int) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
    """Return [window, occasion, 3], the latest three windows that were the same occasion, and which are yearly.

    An occasion is something like the month's last day. The oldest window comes first, or NO_TWIN in its place.
    """
    earlier: dict[Hashable, list[int]] = {}
    table = []
    for index, start in enumerate(starts):
        row = []
        for kind, (occasion, _) in enumerate(_occasions(start.date(), step)):
            past = earlier.setdefault((kind, occasion, start.time() if step < DAY else None), [NO_TWIN] * _SIGHTINGS)
            row.append(past[-_SIGHTINGS:])
            if occasion is not None:
                past.append(index)
        table.append(row)
    return np.array(table, np.intp), np.array([[is_yearly] for _, is_yearly in _occasions(starts[0].date(), step)])


def _occasions(day: date, step: int) -> Iterator[tuple[Hashable, bool]]:
    if step > DAY:
        yield (day.isocalendar().week if step < 4 * WEEK else day.month), True
        return
    weekday = day.weekday()
    days_left = _days_left(day)
    is_first_workday = weekday < 5 and day.day <= (3 if weekday == 0 else 1)
    is_last_workday = weekday < 5 and days_left <= (3 if weekday == 4 else 1)
    yield weekday, False
    yield day.day, False
    yield days_left if days_left <= 3 else None, False
    yield "first" if is_first_workday else "last" if is_last_workday else None, False
    yield (day.month, day.day), True
    yield (day.month, weekday, (day.day - 1) // 7), True  # the fourth Thursday of November
    yield (day.month, weekday) if days_left <= 7 else None, True  # the last Monday of May
    after_easter = (day - _easter(day.year)).days
    yield after_easter if after_easter in (-2, -1, 0, 1, 39, 50) else None, True


def _easter(year: int) -> date:
    """The Sunday after the Gregorian calendar's first full moon of spring."""
    century, lunar_year = year // 100, year % 19
    full_moon = (19 * lunar_year + 15 + century - century // 4 - (8 * century + 13) // 25) % 30
    full_moon -= full_moon == 29 or (full_moon == 28 and lunar_year > 10)
    day = date(year, 3, 21) + timedelta(full_moon)
    return day + timedelta(7 - day.isoweekday() % 7)
