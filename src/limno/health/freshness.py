"""Whether a table's next commit is overdue."""

from datetime import time, timedelta

import numpy as np

from limno.forecast.calendar import DAY
from limno.forecast.spread import Floats
from limno.health.clock import from_wall_clock, moment, offset_at
from limno.health.history import History
from limno.health.rhythm import learn_rhythm
from limno.spec.health import HealthOptions, parse_deadline
from limno.spec.verdicts import FRESHNESS_EXCEEDED, NOT_ENOUGH_HISTORY, STATIC_TABLE, Freshness
from limno.spec.zones import zone_named

_STATIC_AFTER = 90 * DAY  # and at least ten periods
NEVER_STARTED_AFTER = 45 * DAY  # without a rhythm, yet longer than a monthly job waits


def judge_freshness(history: History, local_times: Floats, options: HealthOptions, now: float) -> Freshness:
    if not len(history.times):
        return Freshness(error_code=NOT_ENOUGH_HISTORY)
    zone, last = zone_named(options.timezone), history.times[-1]
    newest = _newest_event(history, now + offset_at(now, zone)) if options.time else None
    known = {"last_commit": moment(last), "newest_event": newest and moment(from_wall_clock(newest, zone))}
    fixed = parse_deadline(options.deadline) if options.deadline else None
    if isinstance(fixed, timedelta):
        due = deadline = (from_wall_clock(newest, zone) if newest else last) + fixed.total_seconds()
    elif isinstance(fixed, time):
        due = deadline = from_wall_clock(_next_daily_deadline(fixed, local_times[-1], newest), zone)
    else:
        rhythm = learn_rhythm(local_times, options.sensitivity)
        if now - last > (max(_STATIC_AFTER, 10 * rhythm.period) if rhythm else NEVER_STARTED_AFTER):
            return Freshness(error_code=STATIC_TABLE, **known)
        if not rhythm:
            return Freshness(error_code=NOT_ENOUGH_HISTORY, **known)
        # Across a change of the clocks a job may keep to either local or elapsed time.
        due = max(from_wall_clock(rhythm.due, zone), last + rhythm.due - local_times[-1])
        deadline = due + rhythm.deadline - rhythm.due
    return Freshness(
        status="Unhealthy" if now > deadline else "Healthy",
        error_code=FRESHNESS_EXCEEDED if now > deadline else None,
        due=moment(round(due)),
        deadline=moment(np.ceil(deadline)),
        **known,
    )


def _newest_event(history: History, local_now: float) -> float | None:
    tally = history.tally
    events = tally.newest[(tally.new > 0) & (tally.newest // DAY <= local_now // DAY)]
    return float(events.max()) if len(events) else None


def _next_daily_deadline(clock: time, last_commit: float, newest_event: float | None) -> float:
    """A commit meets the deadline of its own day, and so do rows of that day or the day before."""
    day = last_commit // DAY + 1
    if newest_event is not None:
        day = min(day, newest_event // DAY + 2)
    return day * DAY + clock.hour * 3600 + clock.minute * 60
