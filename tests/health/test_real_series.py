"""Quick checks on real series. `make bench` has the full figures."""

import numpy as np
import pytest

from benchmarks.health import freshness, series, volume
from tests.needs import shared


@pytest.fixture(scope="module")
def commit_times():
    shared("data/freshness/commit_times.parquet")
    return series.commit_times()


def test_a_steady_real_feed_never_alarms(commit_times):
    times = commit_times["twice_daily_steady"]
    assert freshness.alarm_rate(times, freshness.deadlines(times)) == 0


def test_a_real_daily_jobs_outages_are_each_seen_within_a_day_and_a_half(commit_times):
    times = commit_times["daily_with_outages"]
    allowed = (freshness.deadlines(times) - times[:-1])[np.diff(times) > 20 * freshness.DAY]
    assert len(allowed) == 3
    assert (allowed < 1.5 * freshness.DAY).all()


def test_real_flights_alarm_on_few_days_and_a_lost_quarter_shows():
    shared("data/tables/flights.parquet")
    counts = series.daily_counts()["flights_EWR"]
    untouched, quarter, half, _ = volume.rates(
        counts.values[volume.FIRST_JUDGED :], volume.limno_lows(counts, "medium")
    )
    assert (untouched < 3, quarter > 90, half > 99) == (True, True, True)
