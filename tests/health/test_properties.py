import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from limno.health.clock import moment
from limno.health.history import History, Tally
from limno.health.judging import Case, judge
from limno.spec.health import HealthOptions
from tests.health.histories import MONDAY

GAPS = st.sampled_from([0, 1, 600, 3600, 86_400, 86_400, 86_400, 90_000, 604_800, 10**7])
ROWS = st.sampled_from([0, 1, 100, 100, 100, 10**12, np.nan])
OPTIONS = st.builds(
    HealthOptions,
    surges=st.booleans(),
    deadline=st.sampled_from([None, None, "90m", "02:30"]),
    time=st.sampled_from([None, "ts"]),
    timezone=st.sampled_from(["UTC", "America/New_York", "Asia/Kolkata"]),
)


@settings(max_examples=60)
@given(st.lists(st.tuples(GAPS, ROWS, ROWS, GAPS), min_size=1, max_size=40), OPTIONS, st.integers(0, 39), GAPS)
def test_any_history_gets_a_verdict_that_ignores_the_future_and_other_tables(commits, options, last, wait):
    gaps, new, totals, lags = np.array(commits, float).T
    times, rows = MONDAY.timestamp() + np.cumsum(gaps), np.nan_to_num(new)
    segments = np.arange(len(times)) % 3 // 2.0
    tally = Tally("ts", False, ("", "a=1"), times, segments, times - lags, rows, rows)
    history = History(times, new, totals, rows, (new / 2)[:, None], np.arange(len(times)), ("a",), tally)
    at = moment(times[last % len(times)] + wait)

    [alone] = judge([Case(history.until(at.timestamp()), at, options)])
    together = list(judge([Case(history, moment(times[-1])), Case(history, at, options)]))[1]
    assert (alone.status, alone.freshness, alone.daily.value) == (
        together.status,
        together.freshness,
        together.daily.value,
    )
    assert (alone.status == "Unhealthy") == bool(alone.problems)
    assert alone.next_check > at
