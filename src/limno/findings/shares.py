"""Gauges of a share of rows: nulls, NaNs, infinities, zeros and distinct values."""

import numpy as np

from limno.findings.arithmetic import angle, before, deviance, earlier_mean, earlier_sum, share_of, threshold
from limno.findings.gauges import Gauge, Reading, with_kin
from limno.findings.history import History
from limno.spec.findings import FindingKind

LEAST_ANGLE = 0.2  # Cohen's small effect: from 0% to 1%, 10% to 17%, or 50% to 60%
_MANY = 50  # values; fewer may all differ by chance
_LEAST_MOVE = 0.05  # for a share that is neither nothing nor a fault in itself
_RUN, _PAST = 4, 42  # windows that are pooled, and the windows before them
_STEADY = 1.8  # times its sampling variance: the most that a series may vary for windows to be pooled
_DISPERSION_ERROR = 0.2  # of that estimate
_INCIDENT = 3.0  # standard deviations; no window adds more to the dispersion
_CLEAR = 2.0  # standard deviations that the latest window of a run shows by itself


def percent(angles: np.ndarray) -> np.ndarray:
    return np.asarray(100 * share_of(angles))


def share_gauge(
    history: History, kind: FindingKind, metric: str, counted: str, series: np.ndarray, *, everything: bool
) -> Gauge:
    """Leave out the columns whose share never moves enough to matter, unless `everything` is wanted."""
    part, rows = history.with_baseline(counted, series), history.with_baseline("count", series)
    rows = rows + part if counted == "num_nulls" else rows
    shares = np.where((rows >= _MANY) | (counted != "distinct_count"), part / rows, np.nan)
    moves = angle(np.fmax.reduce(shares, axis=1)) - angle(np.fmin.reduce(shares, axis=1)) > LEAST_ANGLE
    kept = with_kin(moves, series % history.width, everything=everything)
    deviations = threshold((history.sizes > 0).sum(0) * max(history.width - 1, 1))
    return Gauge(kind, metric, series[kept], angle(shares[kept]), rows[kept] ** -0.5, LEAST_ANGLE, deviations, percent)


def moves_visibly(reading: Reading) -> np.ndarray:
    return np.asarray(np.abs(share_of(reading.actual) - share_of(reading.expected)) >= _LEAST_MOVE)


def confirm(reading: Reading, *, sharpen: bool = False) -> None:
    """Keep the flags that the binomial likelihood bears out, since near 0% and 100% angles overstate.

    Where a share has varied only as sampling makes it, the pooled rows of earlier windows say better than any forecast
    what to expect. To `sharpen` is also to flag what only they show, in one small window or in a few together.
    """
    gauge, noise = reading.gauge, reading.gauge.noise[:, :-1]
    rows = np.nan_to_num(noise**-2) * ~np.isnan(reading.actual)
    hits = np.nan_to_num(rows * share_of(reading.actual))
    reading.flags &= _evidence(hits, rows, share_of(reading.expected)) > gauge.deviations**2

    past_rows, past_hits = (earlier_sum(each * ~reading.flags, _PAST) for each in (rows, hits))
    share = (past_hits + 0.5) / (past_rows + 1)
    errors = np.minimum((hits - rows * share) ** 2 / (rows * share * (1 - share)), _INCIDENT**2)
    past = past_rows, past_hits, *earlier_mean(np.where(past_rows > 0, errors, np.nan), _PAST)
    for run in (1, _RUN) if sharpen else (1,):
        old_rows, old_hits, dispersion, count = (before(each, 0, run - 1) if run > 1 else each for each in past)
        run_rows, run_hits = (earlier_sum(each, run - 1) + each if run > 1 else each for each in (rows, hits))
        pooled, level = (run_hits + old_hits) / (run_rows + old_rows), angle(old_hits / old_rows)
        evidence = _evidence(run_hits, run_rows, pooled) + _evidence(old_hits, old_rows, pooled)
        is_shown = evidence > np.maximum(dispersion - _DISPERSION_ERROR, 1) * gauge.deviations**2
        is_steady = (dispersion < _STEADY) & reading.is_by_history
        if run == 1:
            reading.flags &= is_shown | ~is_steady
        if sharpen:
            change, margin = angle(run_hits / run_rows) - level, np.maximum(_CLEAR * noise, reading.least)
            is_shown &= (np.sign(change) * (reading.actual - level) > margin) & (np.abs(change) > reading.least)
            if run > 1:  # so that no single window makes a run
                is_shown &= np.sign(change) * (before(reading.actual) - level) > margin / 2
            is_shown &= is_steady & (count >= _PAST // 3) & ~reading.flags
            reading.revise(is_shown, expected=level, low=level - margin, high=level + margin, spread=noise)
            reading.flags |= is_shown


def _evidence(hits: np.ndarray, rows: np.ndarray, share: np.ndarray) -> np.ndarray:
    return np.asarray(deviance(hits, rows * share) + deviance(rows - hits, rows * (1 - share)))
