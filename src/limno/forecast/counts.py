"""How far a row count may stray before someone should hear of it."""

from typing import NamedTuple

import numpy as np

from limno.forecast.ranges import Forecast
from limno.forecast.spread import Floats
from limno.spec.health import Sensitivity


class _Tolerance(NamedTuple):
    deviations: float
    least: float  # share of the rows whose loss is never reported
    least_if_weekly: float  # a count that follows the working week also has slow days that no history foretells


_TOLERANCES = {
    "high": _Tolerance(2.0, 0.05, 0.05),
    "medium": _Tolerance(3.0, 0.1, 0.2),
    "low": _Tolerance(3.0, 0.38, 0.38),
}
# Losing nearly half the rows matters enough to be reported on weaker evidence.
_GRAVE_LOSS = 0.45
_GRAVE_DEVIATIONS = 2.0
_HANDFUL = 30  # rows, so few that chance alone can halve them


def count_range(counts: Forecast, sensitivity: Sensitivity = "medium", among: int = 1) -> tuple[Floats, Floats]:
    """Return whole-number ends for a forecast of counts. Each sensitivity's range holds the next higher one's.

    Counts that are judged `among` others, as a table's segments are, get wider ranges, so that all of them together
    raise about as many false alarms as one.
    """
    deviations, least, least_if_weekly = _TOLERANCES[sensitivity]
    allowed = np.clip(-np.expm1(-counts.swing), least, least_if_weekly)
    downward = np.clip(-np.log1p(-_GRAVE_LOSS) / counts.below, _GRAVE_DEVIATIONS, deviations)
    expected = np.rint(counts.expected)
    downward = np.where(expected < _HANDFUL, deviations, downward)
    low = counts.range(np.sqrt(downward**2 + 2 * np.log(among)), allowed)[0]
    high = counts.range(np.sqrt(deviations**2 + 2 * np.log(among)), allowed)[1]
    return np.minimum(np.ceil(low), expected), np.maximum(np.floor(high), expected)
