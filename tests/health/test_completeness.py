import random
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pytest

from limno.health.judging import Case, judge
from limno.health.problems import dismissals_for
from tests.health.histories import DAY, HOUR, MINUTE, MONDAY, alarms, appends, every, verdict, verdicts


def each_day(rows, **options):
    """Judge one load a day, each a minute after it lands."""
    times = every(DAY, len(rows), MONDAY + 3 * HOUR)
    return verdicts(appends(times, rows), [time + MINUTE for time in times], **options)


def unhealthy_days(rows, **options):
    return [day for day, each in enumerate(each_day(rows, **options)) if each.status == "Unhealthy"]


@pytest.mark.parametrize("seed", range(5))
def test_a_plunge_is_seen_as_it_lands_against_a_tight_band(seed):
    result = each_day([*np.random.default_rng(seed).normal(10_000, 200, 14).round(), 412])[-1]
    assert (result.daily.status, result.daily.value, result.total.status) == ("Unhealthy", 412, "Healthy")
    assert 8500 <= result.daily.low < 9700 < 10_300 < result.daily.high <= 11_500
    assert result.message.startswith("412 rows arrived in the 24 hours from 2025-03-16 15:00 UTC, against an expected")


@pytest.mark.parametrize(
    ("rows", "options", "expected"),
    [
        ([1] * 30, {}, []),
        ([1] * 30 + [0], {}, [30]),
        ([1] * 30 + [2], {}, []),
        ([1] * 30 + [2], {"surges": True}, [30]),
        ([1, 2] * 15 + [3], {}, []),
        ([30] * 30 + [29, 31], {"surges": True}, []),
        ([30] * 30 + [25, 35], {"surges": True}, [30, 31]),
        ([30] * 30 + [20, 14], {"sensitivity": "low"}, [31]),
        ([98, 100, 102] * 10 + [150] * 7, {"surges": True}, list(range(30, 37))),
        ([8, 9, 10] * 28 + [50] * 7, {"surges": True}, list(range(84, 91))),
        ([500] * 14 + [20, 500], {}, [14]),
        ([500] * 14 + [20, 980, 500], {}, [14]),
        ([5_000_000] + [500] * 14, {"surges": True}, []),
    ],
)
def test_daily_loads(rows, options, expected):
    assert unhealthy_days(rows, **options) == expected


def test_a_repair_on_the_same_day_heals_it():
    times = every(DAY, 15)
    history = appends([*times, times[-1] + 2 * HOUR], [500] * 14 + [20, 480])
    statuses = [each.daily.status for each in verdicts(history, [times[-1] + HOUR, times[-1] + 3 * HOUR])]
    assert statuses == ["Unhealthy", "Healthy"]


def test_a_monthly_peak_is_no_surge_and_the_day_after_no_shortfall():
    times = every(DAY, 368, datetime(2024, 1, 1, 3, tzinfo=UTC))
    history = appends(times, [900 if time.day == 1 else 100 for time in times])
    first, second = verdicts(history, times[-2:], surges=True)
    assert (first.status, first.daily.expected, second.status) == ("Healthy", 900, "Healthy")


@pytest.mark.parametrize("start", [3 * HOUR, 23.5 * HOUR])
@pytest.mark.parametrize("commits", [1, 6])
def test_a_job_that_lands_earlier_or_later_is_no_anomaly(start, commits):
    shifts = [0] * 20 + [1, -1, 2, 0]
    days = [day + shift * HOUR for day, shift in zip(every(DAY, 24, MONDAY + start), shifts, strict=True)]
    times = [day + 10 * MINUTE * step for day in days for step in range(commits)]
    assert alarms(appends(times), every(25 * MINUTE, 280, days[19]), surges=True) == []


def test_a_load_of_fewer_commits_than_usual_is_judged_once_it_has_settled():
    times = [day + MINUTE * step for day in every(DAY, 20) for step in range(6)][:-5]
    early = verdict(appends(times), times[-1] + 10 * MINUTE)
    assert early.daily.status == "Healthy"
    assert early.next_check < times[-1] + 4 * HOUR
    assert verdict(appends(times), early.next_check).daily.status == "Unhealthy"


def test_an_unfinished_day_raises_nothing():
    times = [time for time in every(HOUR, 24 * 20, MONDAY + 30 * MINUTE) if 8 <= time.hour < 18]
    assert alarms(appends(times, 10), every(20 * MINUTE, 140, MONDAY + 18 * DAY), surges=True) == []


@pytest.mark.parametrize("period", [5 * MINUTE, HOUR, 6 * HOUR])
def test_a_feed_that_thins_out_is_seen_within_half_a_day(period):
    dice = random.Random(0)
    times = [time + period * dice.random() / 10 for time in every(period, 15 * DAY // period)]
    history = appends(times, [100 if time < MONDAY + 14 * DAY else 5 for time in times])
    assert alarms(history, every(53 * MINUTE, 50, MONDAY + 12 * DAY), surges=True) == []
    assert verdict(history, MONDAY + 14.5 * DAY).daily.status == "Unhealthy"


def test_a_missing_day_is_both_late_and_short():
    times = every(DAY, 30)
    result = verdict(appends(times, 1), times[-1] + 40 * HOUR)
    assert [problem.check for problem in result.problems] == ["freshness", "daily_row_count"]
    assert result.daily.value == 0


def test_a_weekly_load_is_judged_by_the_load():
    times = every(7 * DAY, 14)
    assert alarms(appends(times, 1), every(DAY, 10, times[-1] - 3 * DAY)) == []
    assert verdict(appends(times, 1), times[-1] + 10 * DAY).status == "Unhealthy"
    assert verdict(appends(times, [900] * 13 + [90]), times[-1] + 2 * DAY).daily.status == "Unhealthy"


def test_a_table_that_loses_rows_is_unhealthy_at_once():
    times = every(DAY, 20)
    history = appends([*times, times[-1] + 5 * HOUR], [1000] * 20 + [0])
    history.totals[-1] = 9000
    result = verdict(history, times[-1] + 5 * HOUR)
    assert [problem.check for problem in result.problems] == ["total_row_count"]
    assert result.message.startswith("The table holds 9,000 rows, against an expected 14,400 to")


def test_a_job_that_deletes_and_then_inserts_gets_an_hour_to_finish():
    times = [day + step * MINUTE for day in every(DAY, 20) for step in (0, 5)][:-1]
    new = np.array([0.0, 1000] * 20)[:-1]
    history = replace(appends(times, new), totals=new)
    assert verdict(history, times[-1] + MINUTE).status == "Healthy"
    assert verdict(history, times[-1] + 2 * HOUR).total.status == "Unhealthy"


def test_a_table_written_over_twice_in_a_day_is_no_surge():
    times = every(DAY, 20)
    history = replace(appends([*times, times[-1] + HOUR], 1000), totals=np.full(21, 1000.0))
    result = verdict(history, times[-1] + 2 * HOUR, surges=True)
    assert (result.status, result.daily.value) == ("Healthy", 1000)


def test_only_a_rise_in_nulls_is_unhealthy():
    times = every(DAY, 21)
    nulls = np.random.default_rng(0).binomial(1000, [0.02, 0.6, 0.5, 0], (21, 4)).astype(float)
    nulls[-1, :2] = 400, 10
    nulls[:-1, 3], nulls[-1, 3] = np.nan, 900  # a new column
    history = replace(appends(times, 1000), nulls=nulls, columns=("rose", "fell", "same", "new"))
    result = verdict(history, times[-1])
    assert (result.completeness, result.daily.status) == ("Unhealthy", "Healthy")
    assert [(each.name, each.value) for each in result.nulls] == [("rose", 0.4)]
    assert result.message.startswith("rose is null in 40.0% of the last day's rows, against a usual ")


def test_what_is_not_an_issue_stays_quiet_unless_it_gets_much_worse():
    times = every(DAY, 24)
    history = appends(times, [1000] * 20 + [600, 610, 590, 50])
    dismissals = dismissals_for(verdict(history, times[20]))
    statuses = [each.status for each in judge(Case(history, time, dismissals=dismissals) for time in times[20:])]
    assert statuses == ["Healthy", "Healthy", "Healthy", "Unhealthy"]


def test_a_dismissed_silence_lasts_until_the_next_commit():
    times = every(DAY, 40)
    history = appends([*times, times[-1] + 20 * DAY])
    dismissals = dismissals_for(verdict(history, times[-1] + 35 * HOUR))
    judged = judge(Case(history, times[-1] + days * DAY, dismissals=dismissals) for days in (2, 15, 22))
    assert [each.status for each in judged] == ["Healthy", "Healthy", "Unhealthy"]
