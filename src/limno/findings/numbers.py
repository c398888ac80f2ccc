"""Numeric distributions. The KS test says whether the shape has changed, and the median, mean and spread say how."""

from collections.abc import Sequence

import numpy as np

from limno.findings.arithmetic import CHANCE, before, earlier_median, earlier_sum, ever, runs_from, threshold
from limno.findings.gauges import Gauge, Reading, with_kin
from limno.findings.history import History
from limno.forecast import MIN_HISTORY
from limno.spec.findings import FindingKind

_LEAST_SHIFT = 0.3  # of the column's usual standard deviation
_LEAST_RATIO = 1.5  # of standard deviations
_LEAST_GAP = 0.1  # KS, beyond the usual
_GROSS = 4.0  # times the least shift: this much needs no unusual KS, as when a few rows change their unit
_GROSSLY_UNUSUAL = 3.5  # standard deviations
_TYPICAL_OF = 13  # windows, so that a lasting change sets the scale just when it becomes the new level
_NULL_KS_MEAN, _NULL_KS_SPREAD = 0.87, 0.26  # of Kolmogorov's distribution
_DESCRIBING = 3.0  # standard deviations for a moment, since the KS test has allowed for the number of tests
_MANY = 30


def gauges(history: History, is_muted: np.ndarray, *, everything: bool) -> list[Gauge]:
    series = history.having("avg")
    columns = series % history.width
    is_young = earlier_sum(history.of("count", series) > 0) < MIN_HISTORY
    is_suspect = (
        _is_significant(history, series) | (_is_significant(history, series, from_baseline=True) & is_young)
    ).any(1)
    is_suspect |= _follows_gap(history, series).any(1)
    series = series[with_kin(is_suspect & ~is_muted[columns].all(1), columns, everything=everything)]
    rows, means, spreads = (history.with_baseline(name, series) for name in ("count", "avg", "stddev"))
    scale = np.column_stack([earlier_median(spreads[:, :-1], _TYPICAL_OF), spreads[:, -1]])
    scale = np.where(np.isnan(scale), spreads[:, -1:], scale)
    scale = np.fmax(np.where(scale > 0, scale, np.fmax(spreads, np.abs(means) / 10)), 1e-100)
    noise, least = scale / np.sqrt(rows), _LEAST_SHIFT * scale[:, :-1]
    describing = np.full(len(history.timeline), _DESCRIBING)

    pairs = np.sqrt(1 / rows + 1 / before(rows))
    gaps = np.column_stack([history.drift_of("ks_test:statistic", series), np.full(len(series), np.nan)])
    logs = np.log(np.maximum(spreads, scale / 1000))
    kind = FindingKind.DISTRIBUTION
    return [
        Gauge(kind, "median", series, history.with_baseline("median", series), 1.25 * noise, least, describing),
        Gauge(kind, "avg", series, means, noise, least, describing),
        Gauge(kind, "stddev", series, logs, rows**-0.5, np.log(_LEAST_RATIO), describing, np.exp),
        Gauge(
            kind, "ks_test", series, gaps - _NULL_KS_MEAN * pairs, _NULL_KS_SPREAD * pairs, _LEAST_GAP,
            threshold(_tests(history)), grave=np.inf,
        ),
    ]  # fmt: skip


def settle(history: History, readings: Sequence[Reading]) -> list[Reading]:
    """A finding opens when the shape changes, and goes on while a moment stays out of its band."""
    median, mean, spread, gap = readings
    series = mean.gauge.series
    rows, stddev, lowest, highest = (history.of(name, series) for name in ("count", "stddev", "min", "max"))
    # One wild value moves the mean by one standard error of its own window, and makes nearly all of its variance.
    is_mean_sure = np.abs(mean.actual - mean.expected) > _DESCRIBING * np.nan_to_num(stddev) / np.sqrt(rows)
    mean.flags &= is_mean_sure
    farthest = np.maximum(highest - mean.actual, mean.actual - lowest)
    spread.flags &= (spread.effect < 0) | (farthest**2 < 0.3 * rows * stddev**2)
    # A median leaps across a gap between values when little else has moved.
    statistic = np.where(
        mean.is_by_baseline,
        history.drift_of("ks_test:statistic", series, from_baseline=True),
        history.drift_of("ks_test:statistic", series),
    )
    median.flags &= (mean.effect / median.effect > 0.5) | (statistic > 0.3) | ~is_mean_sure & (stddev > 10 * mean.least)

    has_changed = np.where(
        mean.is_by_baseline, _is_significant(history, series, from_baseline=True), _is_significant(history, series)
    )
    is_unusual = np.where(gap.is_by_history, gap.actual > gap.high, statistic > _LEAST_GAP)
    is_untested = _follows_gap(history, series)
    is_habit_broken = gap.is_by_history & (gap.actual < gap.low)  # as when a Saturday looks like a Friday
    for moment in (median, mean, spread):
        is_gross = (np.abs(moment.effect) > _GROSS) & (np.abs(moment.surprise) > _GROSSLY_UNUSUAL)
        is_gross &= moment is not spread
        opens = (has_changed & is_unusual) | ((has_changed | is_untested | is_habit_broken) & is_gross)
        is_repair = before(moment.flags, False) & (before(moment.effect) / moment.effect < -1)
        moment.flags = runs_from(opens & ~is_repair, moment.flags & ~is_repair)
    return [median, mean, spread]


def _tests(history: History) -> np.ndarray:
    return np.asarray((history.sizes > 0).sum(0) * len(history.having("avg")) // len(history.groups))


def _is_significant(history: History, series: np.ndarray, *, from_baseline: bool = False) -> np.ndarray:
    chances = history.drift_of("ks_test:pvalue", series, from_baseline=from_baseline)
    return np.asarray(chances < CHANCE / np.maximum(_tests(history), 1))


def _follows_gap(history: History, series: np.ndarray) -> np.ndarray:
    """After a window without values there is no KS test, as on each Monday of a table that rests at weekends."""
    rows = history.of("count", series)
    return np.asarray((rows >= _MANY) & ~(before(rows) > 0) & before(ever(rows > 0), False))
