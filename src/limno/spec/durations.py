"""Durations as people type them: `1h` or `1 hour`."""

import re
from datetime import timedelta

from limno.errors import InvalidInput, LimitExceeded

_LONGEST = timedelta(days=36_525)  # so that no date that is worked out from one overflows
_SECONDS = {"second": 1, "minute": 60, "hour": 3600, "day": 86_400, "week": 604_800}
_SHORT = {"s": "second", "sec": "second", "m": "minute", "min": "minute", "h": "hour", "hr": "hour", "d": "day"}
_SHORT |= {"w": "week", "mo": "month", "y": "year", "yr": "year"}
_UNITS = _SHORT | {unit: unit for unit in _SHORT.values()}


def split_duration(text: str) -> tuple[int, str] | None:
    """Return the count and the singular unit, or None for text that is no duration."""
    match = re.fullmatch(r"\s*([0-9]{1,6})\s*([a-z]+?)(?:s|\(s\))?\s*", text.lower())
    if not match or match[2] not in _UNITS or text.strip().lower().endswith("ms"):
        return None
    return int(match[1]), _UNITS[match[2]]


def parse_duration(text: str, field: str | None = None) -> timedelta:
    count, unit = split_duration(text) or (0, "")
    if unit not in _SECONDS:
        raise InvalidInput(f"{text!r} is not a duration. Write one like 90s, 30m, 1h, '2 days' or 1w.", field)
    if (duration := timedelta(seconds=count * _SECONDS[unit])) > _LONGEST:
        raise LimitExceeded(f"{text!r} is too long. A duration takes at most 100 years.", field)
    return duration
