"""Histories written down directly, for judging without a table."""

from datetime import UTC, datetime, timedelta

import numpy as np

from limno.health.history import History
from limno.health.judging import Case, judge
from limno.spec.health import HealthOptions

MONDAY = datetime(2025, 3, 3, tzinfo=UTC)
MINUTE, HOUR, DAY = timedelta(minutes=1), timedelta(hours=1), timedelta(days=1)


def every(gap, count, start=MONDAY):
    return [start + gap * index for index in range(count)]


def appends(times, rows=100):
    new = np.broadcast_to(np.asarray(rows, float), len(times))
    seconds = np.array([time.timestamp() for time in times])
    return History(seconds, new, np.cumsum(new), new, np.empty((len(times), 0)))


def verdicts(history, times, **options):
    return list(judge(Case(history, time, HealthOptions(**options)) for time in times))


def verdict(history, at, **options):
    return verdicts(history, [at], **options)[0]


def alarms(history, times, **options):
    return [(each.at, each.message) for each in verdicts(history, times, **options) if each.status == "Unhealthy"]
