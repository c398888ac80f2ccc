"""Quartz cron expressions: second, minute, hour, day of month, month, day of week and an optional year."""

import re
from calendar import monthrange
from collections.abc import Callable, Iterator
from datetime import UTC, date, datetime, time, timedelta
from typing import NamedTuple

from limno.errors import InvalidInput
from limno.spec.zones import zone_named

_MAX_LENGTH = 1000
_SUNDAY, _SATURDAY = 1, 7


class _Field(NamedTuple):
    name: str
    low: int
    high: int
    words: str = ""


_SECOND, _MINUTE, _HOUR = _Field("second", 0, 59), _Field("minute", 0, 59), _Field("hour", 0, 23)
_DAY, _YEAR = _Field("day of month", 1, 31), _Field("year", 1970, 2199)
_MONTH = _Field("month", 1, 12, "JAN FEB MAR APR MAY JUN JUL AUG SEP OCT NOV DEC")
_WEEKDAY = _Field("day of week", 1, 7, "SUN MON TUE WED THU FRI SAT")

DayRule = Callable[[date], bool]


class Cron:
    def __init__(self, expression: str, timezone: str = "UTC", field: str = "schedule") -> None:
        self._zone = zone_named(timezone, field)
        try:
            second, minute, hour, day, month, weekday, year = _split(expression)
            self._seconds, self._minutes = _values(second, _SECOND), _values(minute, _MINUTE)
            self._hours, self._months, self._years = _values(hour, _HOUR), _values(month, _MONTH), _values(year, _YEAR)
            self._fires_on = _day_rule(day) if weekday == "?" else _weekday_rule(weekday)
        except ValueError as error:
            message = f"{expression[:100]!r} is not a Quartz cron expression: {error}."
            raise InvalidInput(message, field) from None

    def next_fire(self, after: datetime) -> datetime | None:
        """Return the first firing later than `after`, in UTC, or None if there is no other.

        As in Quartz, a time that daylight saving removes is skipped, and one that it repeats fires the second time.
        """
        start = (after.astimezone(UTC) + timedelta(seconds=1)).astimezone(self._zone)
        for day in self._days_from(start.date()):
            for clock in self._clocks_from(start.time().replace(microsecond=0) if day == start.date() else time()):
                instant = datetime.combine(day, clock, self._zone).astimezone(UTC)
                if instant.astimezone(self._zone).time() == clock:
                    return instant
        return None

    def _days_from(self, first: date) -> Iterator[date]:
        months = ((year, month) for year in self._years if year >= first.year for month in self._months)
        days = (date(*month, day + 1) for month in months for day in range(monthrange(*month)[1]))
        return (day for day in days if day >= first and self._fires_on(day))

    def _clocks_from(self, first: time) -> Iterator[time]:
        hours = (hour for hour in self._hours if hour >= first.hour)
        minutes = ((h, minute) for h in hours for minute in self._minutes if (h, minute) >= (first.hour, first.minute))
        clocks = (time(*minute, second, fold=1) for minute in minutes for second in self._seconds)
        return (clock for clock in clocks if clock >= first)


def _split(expression: str) -> list[str]:
    if len(expression) > _MAX_LENGTH:
        raise ValueError(f"it is longer than {_MAX_LENGTH} characters")
    fields = expression.upper().split()
    if len(fields) not in (6, 7):
        raise ValueError("it takes six or seven fields, seconds first, such as '0 0 12 * * ?' for every day at noon")
    if (fields[3] == "?") == (fields[5] == "?"):
        raise ValueError("exactly one of day of month and day of week must be ?, as in '0 0 12 * * ?'")
    return [*fields, "*"][:7]


def _number(text: str, field: _Field) -> int:
    if text in (words := field.words.split()):
        return words.index(text) + 1
    if not re.fullmatch("[0-9]+", text) or not field.low <= int(text) <= field.high:
        also = f" or {words[0]} to {words[-1]}" if words else ""
        raise ValueError(f"the {field.name} takes {field.low} to {field.high}{also}, not {text!r}")
    return int(text)


def _values(text: str, field: _Field) -> list[int]:
    values: set[int] = set()
    size = field.high - field.low + 1
    for item in text.split(","):
        span, slash, step_text = item.partition("/")
        if slash and span[:1].isalpha():
            raise ValueError(f"Quartz ignores a step after a name, so write {item} with numbers")
        step = _number(step_text, _Field(f"step of the {field.name}", 0, field.high)) if slash else 1
        if span == "*" or (slash and not span):
            first, last, step = field.low, field.high, step or 1
        else:
            first_text, dash, last_text = span.partition("-")
            first = _number(first_text, field)
            last = _number(last_text, field) if dash else field.high if slash else first
        if last < first and field is _YEAR:
            raise ValueError("the years must run from the earlier to the later")
        # A range may wrap around, as 22-2 does.
        offsets = range(0, (last - first) % size + 1, step or size)
        values.update((first - field.low + offset) % size + field.low for offset in offsets)
    return sorted(values)


def _weekday(day: date) -> int:
    return day.isoweekday() % 7 + 1


def _last_day(day: date) -> int:
    return monthrange(day.year, day.month)[1]


def _nearest_working_day(month: date, number: int) -> int:
    """Return the day from Monday to Friday nearest to day `number`, without leaving the month."""
    weekday = _weekday(month.replace(day=1) + timedelta(number - 1))
    if weekday == _SATURDAY:
        return number + 2 if number == 1 else number - 1
    if weekday == _SUNDAY:
        return number - 2 if number == _last_day(month) else number + 1
    return number


def _day_rule(text: str) -> DayRule:
    if last := re.fullmatch(r"L(?:-([0-9]+))?(W?)", text):
        back = _number(last[1] or "0", _Field("offset from the last day", 0, 30))
        if last[2]:
            return lambda day: day.day == _nearest_working_day(day, _last_day(day) - back)
        return lambda day: day.day == _last_day(day) - back
    if nearest := re.fullmatch(r"([0-9]+)W", text):
        number = _number(nearest[1], _DAY)
        return lambda day: day.day == _nearest_working_day(day, number)
    days = _values(text, _DAY)
    return lambda day: day.day in days


def _weekday_rule(text: str) -> DayRule:
    if last := re.fullmatch(r"(\w+)L", text):
        weekday = _number(last[1], _WEEKDAY)
        return lambda day: _weekday(day) == weekday and day.day + 7 > _last_day(day)
    if nth := re.fullmatch(r"(\w+)#(\w+)", text):
        weekday, week = _number(nth[1], _WEEKDAY), _number(nth[2], _Field("number after #", 1, 5))
        return lambda day: _weekday(day) == weekday and (day.day + 6) // 7 == week
    weekdays = [_SATURDAY] if text == "L" else _values(text, _WEEKDAY)
    return lambda day: _weekday(day) in weekdays
