"""Exponential smoothing of many series at once, which an incident can barely move."""

import numpy as np

from limno.forecast.spread import Floats

# Three forecasters, for a steady level, a wandering one and a trend. They weigh in by the inverse of their recent
# squared errors.
_LEVEL_RATES = np.array([[0.08], [1.0], [0.3]])
_TREND_RATES = np.array([[0.0], [0.0], [0.04]])
_TREND_KEPT = 0.98
_RECORD_RATE = 0.04
_SEASON_RATE = 0.12


class Smoother:
    def __init__(self, start: Floats, season_lengths: list[int]) -> None:
        self._levels = np.tile(start, (len(_LEVEL_RATES), 1))
        self._trends = np.zeros_like(self._levels)
        self._losses = np.zeros_like(self._levels)
        self._seasons = [np.zeros((length, len(start))) for length in season_lengths]
        self._sightings = [np.zeros_like(season) for season in self._seasons]
        self.level = start

    def predict(self, places: list[int]) -> tuple[Floats, Floats]:
        """Return the forecast at these places in the seasons, and how often its place in the week has been seen."""
        tiny = np.finfo(float).tiny
        weights = (self._losses.min(0) + tiny) / (self._losses + tiny)
        self.level = expected = (weights * self._levels).sum(0) / weights.sum(0)
        for season, place in zip(self._seasons, places, strict=True):
            expected = expected + season[place]
        return expected, self._sightings[-1][places[-1]] if places else np.full_like(expected, np.inf)

    def learn(self, errors: Floats, limit: Floats, seen: Floats, settled: Floats, places: list[int]) -> None:
        """Move towards the values just seen, by at most `limit`. `seen` and `settled` are 1 or 0 for each series."""
        own_errors = _clip(errors + (self.level - self._levels), limit) * settled
        self._losses += _RECORD_RATE * (own_errors * own_errors - self._losses * settled)
        self._trends += _TREND_RATES * own_errors - (1 - _TREND_KEPT) * self._trends * settled
        self._levels += _LEVEL_RATES * own_errors + self._trends * settled
        for season, sightings, place in zip(self._seasons, self._sightings, places, strict=True):
            effect, count = season[place], sightings[place]
            change = _clip(errors, limit) * np.maximum(1 / (count + 1), _SEASON_RATE) * settled
            if count.min() < 2:
                # Of two sightings that disagree, one was an incident: believe the more ordinary.
                is_replaced = (count == 1) & (np.abs(errors) > limit) & (np.abs(effect + errors) < np.abs(effect) / 2)
                change = np.where((count == 0) | is_replaced, errors, change)
            effect += change
            count += seen
            errors = errors - change

    def flat(self) -> Floats:
        """Return the latest forecast of daily windows as it would be if all weekdays were alike."""
        return np.asarray(self.level + self._seasons[0].sum(0) / 7)

    def swing(self) -> Floats:
        """Return the height of the week, for daily windows."""
        return np.ptp(self._seasons[0], axis=0) if len(self._seasons) == 1 else np.zeros_like(self.level)

    def shift(self, by: Floats) -> None:
        self._levels += by


def _clip(values: Floats, limit: Floats) -> Floats:
    return np.minimum(np.maximum(values, -limit), limit)  # several times quicker than np.clip on short arrays
