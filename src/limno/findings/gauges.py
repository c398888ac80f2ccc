"""A gauge is one metric of some series, on a scale where its noise is about normal. Read, it has its bands."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from limno.findings.arithmetic import before, earlier_mean
from limno.findings.history import History
from limno.forecast import MIN_HISTORY, Forecast, Series, forecast_together
from limno.spec.findings import FindingKind

# Without history nothing is known of how windows usually differ, so it takes more to matter.
_BASELINE_SLACK = 1.5
_YOUNG_SLACK = 3.0
_UNUSUAL = 3.0  # standard deviations
_DOUBT = 1.2  # the error of the expected value adds to that of the sample
_FEWEST_WINDOWS = 3  # to judge by where there is no baseline; for snapshots, one


@dataclass(eq=False)
class Gauge:
    kind: FindingKind
    metric: str
    series: np.ndarray
    values: np.ndarray  # with the baseline
    noise: np.ndarray  # their sampling errors
    least: np.ndarray | float  # the smallest change that matters
    deviations: np.ndarray  # [window]: the standard deviations that allow for the number of tests
    restore: Callable[[np.ndarray], np.ndarray] = np.asarray  # to the metric's own unit
    categories: Sequence[str] | None = None  # of each series, where a column has several
    grave: float = 2.5  # times `least`: a change so large that it need only be unusual, whatever the number of tests

    def category(self, index: int) -> str | None:
        return self.categories[index] if self.categories else None


@dataclass(eq=False)
class Reading:
    """Arrays are [series, window] on the gauge's scale. A check narrows `flags` to what it reports."""

    gauge: Gauge
    actual: np.ndarray
    expected: np.ndarray
    low: np.ndarray
    high: np.ndarray
    spread: np.ndarray  # the standard deviation
    least: np.ndarray
    is_by_baseline: np.ndarray
    is_by_history: np.ndarray
    flags: np.ndarray
    kinds: dict[FindingKind, np.ndarray] = field(default_factory=dict)  # where a finding is not of the gauge's kind

    def revise(self, where: np.ndarray, **arrays: np.ndarray | bool) -> None:
        for name, values in arrays.items():
            setattr(self, name, np.where(where, values, getattr(self, name)))

    @cached_property
    def effect(self) -> np.ndarray:
        """The signed change, as a multiple of the least that matters."""
        return np.asarray((self.actual - self.expected) / self.least)

    @cached_property
    def surprise(self) -> np.ndarray:
        return np.asarray((self.actual - self.expected) / self.spread)


def read(history: History, gauges: Sequence[Gauge], counts: np.ndarray) -> tuple[list[Reading], Forecast]:
    """Forecast all gauges, and the row counts, in one walk through the windows."""
    batches = [Series(gauge.values[:, :-1], noise=np.nan_to_num(gauge.noise[:, :-1], posinf=0)) for gauge in gauges]
    timeline = history.timeline
    *usual, rows = forecast_together(timeline.local_starts, [*batches, Series(counts, counts=True)], timeline.step)
    return [_read(history, gauge, own) for gauge, own in zip(gauges, usual, strict=True)], rows


def _read(history: History, gauge: Gauge, usual: Forecast) -> Reading:
    """Judge by a series' own history; short of that by the baseline, or by the range of the table's first windows."""
    actual, noise = gauge.values[:, :-1], gauge.noise[:, :-1]
    baseline = gauge.values[:, -1:]
    by_history = ~np.isnan(usual.centre)
    by_baseline = ~by_history & ~np.isnan(baseline)
    mean, count = earlier_mean(actual)
    fewest = _FEWEST_WINDOWS if history.timeline.granularity else 1
    is_young = (count >= fewest) & (history.age < MIN_HISTORY)

    def choose(*options: np.ndarray | float) -> np.ndarray:
        own, of_baseline, of_young = options
        return np.where(by_history, own, np.where(by_baseline, of_baseline, np.where(is_young, of_young, np.nan)))

    lowest, highest = (before(extreme.accumulate(actual, axis=1)) for extreme in (np.fmin, np.fmax))
    doubt = np.hypot(noise, gauge.noise[:, -1:]), np.hypot(noise, before(np.fmax.accumulate(noise, axis=1)))
    below, above = choose(usual.below, *doubt), choose(usual.above, *doubt)
    margin = gauge.least * choose(1, _BASELINE_SLACK, _YOUNG_SLACK)

    def reach(spread: np.ndarray) -> np.ndarray:
        """Beyond sampling noise, large enough to matter, and unusual; and a grave change may be less unusual."""
        unusual = np.clip(
            gauge.grave * margin, np.minimum(_UNUSUAL, gauge.deviations) * spread, gauge.deviations * spread
        )
        sampling = gauge.deviations * np.minimum(np.where(by_history, _DOUBT * noise, spread), spread)
        return np.asarray(np.maximum(np.maximum(unusual, sampling), margin))

    low = choose(usual.floor, baseline, lowest) - reach(below)
    high = choose(usual.ceiling, baseline, highest) + reach(above)
    expected = choose(usual.centre, baseline, mean)
    return Reading(
        gauge, actual, expected, low, high, np.where(actual < expected, below, above),
        np.broadcast_to(gauge.least, actual.shape), by_baseline, by_history, (actual < low) | (actual > high),
    )  # fmt: skip


def with_kin(chosen: np.ndarray, subjects: np.ndarray, *, everything: bool) -> np.ndarray:
    """Add to the chosen series the other groups' of the same subject, which show whether one group explains it."""
    return np.flatnonzero(np.isin(subjects, subjects[chosen]) | everything)
