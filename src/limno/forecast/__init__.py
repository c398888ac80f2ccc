"""The expected range of each value of a series, from the values before it."""

from limno.forecast.counts import count_range
from limno.forecast.ranges import MIN_HISTORY, SHIFT_AFTER, Forecast, forecast

__all__ = ["MIN_HISTORY", "SHIFT_AFTER", "Forecast", "count_range", "forecast"]
