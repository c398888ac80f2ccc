"""The expected range of each value of a series, from the values before it."""

from limno.forecast.counts import count_range
from limno.forecast.ranges import MIN_HISTORY, SHIFT_AFTER, Forecast, Series, forecast, forecast_together

__all__ = ["MIN_HISTORY", "SHIFT_AFTER", "Forecast", "Series", "count_range", "forecast", "forecast_together"]
