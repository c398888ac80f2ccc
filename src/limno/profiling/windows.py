"""Half-open windows of time. Instants are microseconds since the epoch."""

from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo

import numpy as np
from numpy.typing import NDArray

from limno.lake.times import to_instants
from limno.spec.granularity import Granularity

Instants = NDArray[np.int64]

MINUTE = 60_000_000
DAY = 1440 * MINUTE
EARLIEST, LATEST = -719_162 * DAY, 2_932_897 * DAY - 1  # the years 1 to 9999, which every reader can show
_FIRST_MONDAY = 4  # 1970-01-05, in days
_MICROS = {"minute": MINUTE, "hour": 60 * MINUTE}
_NUMPY_UNITS = {"month": "datetime64[M]", "year": "datetime64[Y]"}
# Windows under a day must keep one length, so they follow one offset for all time: the zone's at this moment.
_OFFSET_TAKEN_AT = datetime(2025, 1, 1)  # noqa: DTZ001


@dataclass(frozen=True)
class Calendar:
    granularity: Granularity
    zone: tzinfo

    def edges(self, instants: Instants) -> Instants:
        """Return ascending window edges, among them both edges of every window that holds one of the instants."""
        return np.unique(np.clip(self._unclipped_edges(instants), EARLIEST, LATEST))

    def _unclipped_edges(self, instants: Instants) -> Instants:
        if self.granularity.unit in _MICROS:
            size = self.granularity.count * _MICROS[self.granularity.unit]
            shift = (self.zone.utcoffset(_OFFSET_TAKEN_AT) or timedelta()) // timedelta(microseconds=1)
            numbers = _covering((instants + shift) // size)
            return np.union1d(numbers, numbers + 1) * size - shift
        days = _covering(instants // DAY)
        periods = np.unique(self._period_of(np.concatenate([days - 1, days, days + 1])))  # a zone is under a day off
        return to_instants(self._first_day(np.union1d(periods, periods + 1)) * DAY, self.zone)

    def window_at(self, instant: int) -> tuple[int, int]:
        edges = self.edges(np.array([instant]))
        after = np.searchsorted(edges, instant, "right")
        return int(edges[after - 1]), int(edges[after])

    def _period_of(self, days: Instants) -> Instants:
        if unit := _NUMPY_UNITS.get(self.granularity.unit):
            return days.astype("datetime64[D]").astype(unit).astype(np.int64)
        return days if self.granularity.unit == "day" else (days - _FIRST_MONDAY) // (7 * self.granularity.count)

    def _first_day(self, periods: Instants) -> Instants:
        if unit := _NUMPY_UNITS.get(self.granularity.unit):
            return periods.astype(unit).astype("datetime64[D]").astype(np.int64)
        return periods if self.granularity.unit == "day" else periods * 7 * self.granularity.count + _FIRST_MONDAY


def _covering(numbers: Instants) -> Instants:
    """Return distinct numbers that include these: their whole range, unless that is far longer than they are."""
    lowest, highest = numbers.min(), numbers.max()
    return np.arange(lowest, highest + 1) if highest - lowest < len(numbers) else np.unique(numbers)


def locate(edges: Instants, instants: Instants) -> NDArray[np.intp]:
    """Return how many of the ascending edges are at or before each instant."""
    step = int(np.gcd.reduce(np.diff(edges))) or 1
    steps = int(edges[-1] - edges[0]) // step
    if steps > len(instants):
        return np.searchsorted(edges, instants, "right")
    table = np.searchsorted(edges, edges[0] + np.arange(-1, steps + 1) * step, "right")
    ticks: Instants = (instants - (edges[0] - step)) // step
    return np.asarray(table.take(ticks, mode="clip"))  # much quicker than searching
