"""The session's time zone and present moment."""

from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo

from limno.sql.types import TIMESTAMP, TIMESTAMP_NTZ
from limno.sql.values import Value, fill, quote

# What may follow a time in Spark's text: a fixed offset, or the name of a zone.
_OFFSET = r"^(?:Z|(?:UTC|GMT|UT)?(?:([+-])(\d\d?)(?::?(\d\d))?(?::?(\d\d))?)?)$"


@dataclass(frozen=True)
class Clock:
    zone: tzinfo
    now: datetime | None = None  # None where the result must not depend on it

    def to_local(self, instant: Value) -> Value:
        """Return what the zone's clocks show at an instant."""
        if (offset := self.zone.utcoffset(None)) is not None:
            return Value(_shift(instant, offset), TIMESTAMP_NTZ)
        return Value(_local(quote(str(self.zone)), instant.sql), TIMESTAMP_NTZ)

    def to_instant(self, local: Value) -> Value:
        """Return when the zone's clocks show this time: the first time, if they show it twice."""
        if (offset := self.zone.utcoffset(None)) is not None:
            return Value(_shift(local, -offset), TIMESTAMP)
        return fill(_instant(quote(str(self.zone)), "{0}"), TIMESTAMP, local)


def local_in(zone: Value, instant: Value) -> Value:
    """As `Clock.to_local`, for a zone that the data names. An unknown zone gives null."""
    return _in_zone(f"{{0}} + {_offset_of('{1}')}", _local("{1}", "{0}"), instant, zone, TIMESTAMP_NTZ)


def instant_in(zone: Value, local: Value) -> Value:
    """As `Clock.to_instant`, for a zone that the data names. An unknown zone gives null."""
    return _in_zone(f"{{0}} - {_offset_of('{1}')}", _instant("{1}", "{0}"), local, zone, TIMESTAMP)


def _in_zone(fixed: str, named: str, time: Value, zone: Value, dtype: object) -> Value:
    return fill(f"CASE WHEN regexp_matches({{1}}, '{_OFFSET}') THEN {fixed} ELSE TRY({named}) END", dtype, time, zone)


def _offset_of(zone: str) -> str:
    sign, *parts = (f"regexp_extract({zone}, '{_OFFSET}', {group})" for group in range(1, 5))
    hours, minutes, seconds = (f"CAST('0' || {part} AS BIGINT)" for part in parts)
    return f"to_seconds(CAST({sign} || '1' AS BIGINT) * ({hours} * 3600 + {minutes} * 60 + {seconds}))"


def _shift(time: Value, offset: timedelta) -> str:
    return f"({time} + to_seconds({offset.total_seconds()}))" if offset else time.sql


def _local(zone: str, instant: str) -> str:
    return f"timezone({zone}, timezone('UTC', {instant}))"


def _instant(zone: str, local: str) -> str:
    # DuckDB takes the later of a repeated time. The offset of the day before finds the earlier.
    later = f"timezone('UTC', timezone({zone}, {local}))"
    earlier = f"(timezone('UTC', timezone({zone}, {local} - INTERVAL 1 DAY)) + INTERVAL 1 DAY)"
    return f"CASE WHEN {_local(zone, earlier)} = {local} THEN {earlier} ELSE {later} END"
