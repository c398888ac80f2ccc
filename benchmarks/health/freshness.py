"""Walk forward through real commit times, and stop the steady feeds to see how soon that is noticed."""

import numpy as np
import pandas as pd

from benchmarks.health.series import appends, commit_times
from limno.health.freshness import judge_freshness
from limno.spec.health import HealthOptions

DAY = 86_400
MOST_ALARMS = 2.0  # percent of gaps
MOST_PERIODS = 1.5
STEADY_PERIODS = {"twice_daily_steady": DAY / 2, "daily_with_outages": DAY, "five_days_a_week": DAY, "weekly": 7 * DAY}


def deadlines(times):
    """Return the deadline after each commit but the last, or NaN while there is none."""
    history, found = appends(times, np.ones(len(times))), []
    for count, time in enumerate(times[:-1], 1):
        deadline = judge_freshness(history.until(time), times[:count], HealthOptions(), time).deadline
        found.append(deadline.timestamp() if deadline else np.nan)
    return np.array(found)


def z_score_limits(times):
    gaps = pd.Series(np.diff(times), pd.to_datetime(times[1:], unit="s"))
    recent = gaps.rolling("14D", min_periods=3)
    limits = (recent.mean() + 3 * recent.std()).fillna(gaps.rolling(14, min_periods=3).agg(_three_sigmas))
    return times[:-1] + limits.shift().values


def _three_sigmas(gaps):
    return gaps.mean() + 3 * gaps.std()


def alarm_rate(times, limits):
    return 100 * np.mean((times[1:] > limits)[~np.isnan(limits)])


def main() -> None:
    series = commit_times()
    limits = {name: deadlines(times) for name, times in series.items()}
    rates = {
        name: (alarm_rate(times, limits[name]), alarm_rate(times, z_score_limits(times)))
        for name, times in series.items()
    }
    print(f"{'Real gaps called stale, %':<40}{'Limno':>10}{'z-score':>10}")
    for name, (ours, z_score) in rates.items():
        print(f"  {name:<38}{ours:10.2f}{z_score:10.2f}")
    ours, z_score = np.mean(list(rates.values()), axis=0)
    verdict = "within" if ours <= MOST_ALARMS else "MISSES"
    print(f"{'Mean of series':<40}{ours:10.2f}{z_score:10.2f}  {verdict} {MOST_ALARMS}")

    print(f"{'Had the next commit never come':<40}{'periods':>10}{f'% <= {MOST_PERIODS}':>10}")
    for name, period in STEADY_PERIODS.items():
        times = series[name]
        # From the moment the missing commit really came, so that days off do not count as waiting.
        waited = 1 + (limits[name] - times[1:]) / period
        waited = waited[~np.isnan(waited) & (np.diff(times) > 0.9 * period)]
        print(f"  {name:<38}{np.median(waited):10.2f}{100 * np.mean(waited <= MOST_PERIODS):10.1f}", flush=True)
