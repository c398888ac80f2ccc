"""Text to times, and wall clocks to instants."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import cache, lru_cache
from typing import Any
from zoneinfo import available_timezones

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from limno.errors import InvalidInput
from limno.lake.arrays import from_numpy
from limno.lake.time_parts import Parts
from limno.lake.time_patterns import SPARK, expression_for
from limno.lake.types import TIMESTAMP, TIMESTAMP_NTZ
from limno.spec.zones import zone_named

Integers = NDArray[np.int64]

_SECOND, _DAY_SECONDS = 1_000_000, 86_400
_DAY = _DAY_SECONDS * _SECOND
_FIRST_DAY, _LAST_DAY = -719_162, 2_932_895  # 0001-01-01 and 9999-12-30, from 1970
_WALL_EPOCH = datetime(1970, 1, 1)  # noqa: DTZ001
_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:size]: n for n, name in enumerate(_MONTH_NAMES.split(), 1) for size in (3, 9)} | {"sept": 9}
_SUMMER_OFFSETS = {"CEST": "+2", "EEST": "+3", "WEST": "+1", "EDT": "-4", "CDT": "-5", "MDT": "-6", "PDT": "-7"}


def to_instants(micros: Integers, zone: tzinfo) -> Integers:
    """Return the instants at which a zone's clocks show these times, both in microseconds from 1970.

    A time that is repeated takes the earlier offset, and one that is skipped moves forward by the length of the gap.
    """
    if (fixed := zone.utcoffset(None)) is not None:
        return micros - fixed // timedelta(microseconds=1)
    if not len(micros):
        return micros

    def offset_at(second: int) -> int:  # Python's default for both odd cases is the offset before the change
        return (zone.utcoffset(_WALL_EPOCH + timedelta(seconds=second)) or timedelta()) // timedelta(microseconds=1)

    first, last = (min(max(int(time) // _DAY, _FIRST_DAY), _LAST_DAY) for time in (micros.min(), micros.max()))
    days: Any = range(first, last + 1)
    if len(days) > 1000:
        days = (first + np.flatnonzero(np.bincount(np.clip(micros // _DAY, first, last) - first))).tolist()
    starts, offsets = [], [offset_at(first * _DAY_SECONDS)]
    for day in days:
        low, end = day * _DAY_SECONDS - 1, (day + 1) * _DAY_SECONDS - 1
        if (opening := offset_at(low + 1)) != offsets[-1]:
            starts.append(day * _DAY)
            offsets.append(opening)
        while offset_at(end) != offsets[-1]:
            high = end
            while high - low > 1:
                middle = (low + high) // 2
                low, high = (middle, high) if offset_at(middle) == offsets[-1] else (low, middle)
            starts.append(high * _SECOND)
            offsets.append(offset_at(high))
            low = high
    if not starts:
        return micros - offsets[0]
    return micros - np.array(offsets, np.int64)[np.searchsorted(np.array(starts, np.int64), micros, "right")]


def parse_times(text: pa.Array | pa.ChunkedArray, pattern: str | None = None, zone: tzinfo = UTC) -> pa.Array:
    """Return text, plain or as a dictionary, as times, with null where it cannot be read.

    The result is UTC timestamps if any value names a zone (the rest are then `zone`'s wall clock), zoneless
    timestamps if any has a time of day, and otherwise dates. With no pattern, Spark's spellings are read.
    """
    if isinstance(text, pa.ChunkedArray):
        text = text.combine_chunks()
    if pa.types.is_dictionary(text.type):
        return parse_times(text.dictionary, pattern, zone).take(text.indices)
    if pattern is None and (times := parse_iso(text)) is not None:
        return times
    return parse_matching(text, SPARK if pattern is None else expression_for(pattern), zone)


def parse_iso(text: pa.Array | pa.ChunkedArray) -> Any:
    """Return the times if all are in one ISO 8601 form, which is many times quicker to read, or else None."""
    head = text.slice(0, 100)
    for dtype in (pa.date32(), TIMESTAMP_NTZ, TIMESTAMP):
        with suppress(pa.ArrowInvalid):
            head.cast(dtype)  # a cast that fails is slow, and goes on to the end
            return text.cast(dtype)
    return None


def parse_matching(text: pa.Array, expression: str, zone: tzinfo | None) -> pa.Array:
    """Read times by an expression of time_patterns. With no `zone`, a zoneless value among zoned ones is null."""
    parts = Parts(text, expression)
    (days, is_day), (clock, is_clock) = _days(parts), _clock(parts)
    valid = parts.is_match & is_day & is_clock
    micros = days * _DAY + clock
    if (parts.is_given("zone") & valid).any():
        names, codes = parts.words("zone")
        groups = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])
        for name, rows in zip(names, groups, strict=True):
            if (own := _zone(name) if name else zone) is None:
                valid[rows] = False
            else:
                micros[rows] = to_instants(micros[rows], own)
        return from_numpy(micros, valid).view(TIMESTAMP)
    if ((parts.is_given("hour") | parts.is_given("hour12")) & valid).any():
        return from_numpy(micros, valid).view(TIMESTAMP_NTZ)
    return from_numpy(days.astype(np.int32), valid).view(pa.date32())


def _days(parts: Parts) -> tuple[Integers, NDArray[np.bool_]]:
    year, month = parts.number("year"), parts.number("month", 1)
    if "short_year" in parts:  # as Spark has it
        year = 2000 + parts.number("short_year")
    elif "near_year" in parts:  # as strptime has it: 1969 to 2068
        year = 1969 + (parts.number("near_year") - 69) % 100
    if "month_name" in parts:
        names, codes = parts.words("month_name")
        month = np.array([_MONTHS.get(name.lower(), 0) for name in names])[codes]
    day, span = (parts.number("day_of_year"), 12) if "day_of_year" in parts else (parts.number("day", 1), 1)
    months = year * 12 + month - 1
    start, end = (_month_starts().take(edge, mode="clip") for edge in (months, months + span))
    return start + day - 1, (month >= 1) & (month <= 12) & (day >= 1) & (day <= end - start)


@cache
def _month_starts() -> Integers:
    """Return the first day of each month from the year 0 on, in days from 1970."""
    return np.arange("0000-01", "10001-01", dtype="datetime64[M]").astype("datetime64[D]").astype(np.int64)


def _clock(parts: Parts) -> tuple[Integers, NDArray[np.bool_]]:
    hour, minute, second = map(parts.number, ("hour12" if "hour12" in parts else "hour", "minute", "second"))
    valid = (hour < 24) & (minute < 60) & (second < 60)
    if "half" in parts:
        names, codes = parts.words("half")
        is_pm, has_half = np.array([name.upper() == "PM" for name in names])[codes], parts.is_given("half")
        valid &= ~has_half | is_pm | (hour <= 12)
        hour = np.where(has_half, hour % 12 + 12 * is_pm, hour)
    return ((hour * 60 + minute) * 60 + second) * _SECOND + parts.number("fraction", decimals=6), valid


_zone_names = cache(available_timezones)


@lru_cache(maxsize=1024)
def _zone(name: str) -> tzinfo | None:
    name = _SUMMER_OFFSETS.get(name, name)
    if offset := re.fullmatch(r"(?:UTC|GMT|UT)?([+-])(\d\d?)(?::?([0-5]?\d))?(?::?([0-5]\d))?", name):
        size = timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0), seconds=int(offset[4] or 0))
        return timezone(-size if offset[1] == "-" else size) if size <= timedelta(hours=18) else None
    if (len(name) <= 3 and name.isupper()) or name == "z" or name in _zone_names():  # a miss is slow to explain
        with suppress(InvalidInput):
            return zone_named(name)
    return None
