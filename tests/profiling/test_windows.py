from datetime import UTC, date, datetime, timedelta

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import limno
from limno.errors import InvalidInput
from limno.profiling.clock import instant_of, time_of
from limno.profiling.windows import Calendar
from limno.spec.granularity import Granularity
from limno.spec.zones import zone_named
from tests import oracle

GRANULARITIES = [
    "5 minutes",
    "30 minutes",
    "1 hour",
    "1 day",
    "1 week",
    "2 weeks",
    "3 weeks",
    "4 weeks",
    "9 weeks",
    "1 month",
    "1 year",
]
ZONES = [
    "UTC",
    "America/New_York",
    "America/Sao_Paulo",
    "America/Havana",
    "Asia/Kathmandu",
    "Pacific/Apia",
    "Pacific/Chatham",
]
CLOCK_CHANGES = [(2025, 3, 9), (2025, 11, 2), (2018, 11, 4), (2018, 2, 18), (2011, 12, 30), (2024, 2, 29), (2025, 1, 1)]


@given(
    st.sampled_from(GRANULARITIES),
    st.sampled_from(ZONES),
    st.sampled_from(CLOCK_CHANGES),
    st.integers(-200, 200),
    st.sampled_from([0, -1]),
)
def test_windows_agree_with_zoneinfo(granularity, zone, day, quarters, micros):
    moment = datetime(*day, tzinfo=UTC) + timedelta(minutes=15 * quarters, microseconds=micros)
    found = Calendar(Granularity.parse(granularity), zone_named(zone)).window_at(instant_of(moment))
    assert tuple(map(time_of, found)) == oracle.window(moment, granularity, zone)


def windows(values, granularity="1 hour", **settings):
    result = limno.profile(pa.table({"t": values}), time="t", granularities=granularity, **settings)
    rows = [row for row in result.profile.to_pylist() if row["column_name"] == ":table"]
    return {row["window"]["start"].isoformat(" ")[:16]: row["count"] for row in rows}, result.rows_without_time


def test_a_repeated_hour_is_two_windows():
    times = [datetime(2025, 11, 2, hour, 30, tzinfo=UTC) for hour in (5, 6)]
    assert windows(times, timezone="America/New_York") == ({"2025-11-02 05:00": 1, "2025-11-02 06:00": 1}, 0)


def test_zoneless_times_are_the_zones_wall_clock():
    repeated, skipped = map(datetime.fromisoformat, ["2025-11-02 01:30", "2025-03-09 02:30"])
    assert windows([repeated, skipped, None], timezone="America/New_York") == (
        {"2025-11-02 05:00": 1, "2025-03-09 07:00": 1},
        1,
    )
    assert windows([date(2018, 11, 4)], "1 day", timezone="America/Sao_Paulo") == ({"2018-11-04 03:00": 1}, 0)


@pytest.mark.parametrize(
    ("values", "time_format"),
    [
        (["2025-01-02T05:04:05+02:00", "soon"], None),
        ([1735787045, None], None),
        ([1735787045.5, float("nan")], None),
        ([1735787045000, None], "epoch_millis"),
        ([1735787045 * 10**9, None], "epoch_nanos"),
        (["1735787045", "soon"], "epoch_seconds"),
        ([20250102030405, 20251302030405], "yyyyMMddHHmmss"),
        ([{"at": 1735787045}, None], None),
    ],
)
def test_every_form_of_time_column(values, time_format):
    if isinstance(values[0], dict):
        result = limno.profile(pa.table({"t": values}), time="t.at")
        assert (result.rows_without_time, result.profile["window"][0].as_py()["start"].day) == (1, 2)
    else:
        assert windows(values, time_format=time_format) == ({"2025-01-02 03:00": 1}, 1)


@pytest.mark.parametrize(
    ("value", "unit"),
    [(1735787045000, "epoch_millis"), (1735787045 * 10**6, "epoch_micros"), (20250102, "yyyyMMdd"), (2016, "yyyy")],
)
def test_integers_that_are_not_epoch_seconds_name_their_likely_unit(value, unit):
    with pytest.raises(InvalidInput, match=f"--time-format {unit} "):
        windows([value])
    assert windows([value], time_format=unit)[1] == 0


def test_times_from_year_1_to_9999_cost_no_more_than_their_rows():
    times = [datetime(1, 1, 2, tzinfo=UTC), datetime(2025, 1, 1, tzinfo=UTC), datetime(9999, 12, 30, tzinfo=UTC)]
    assert windows(times, "5 minutes")[0] == {"0001-01-02 00:00": 1, "2025-01-01 00:00": 1, "9999-12-30 00:00": 1}


def test_a_window_that_reaches_past_the_calendar_still_reads_back(tmp_path):
    table = pa.table({"t": [date(1, 1, 1), date(9999, 12, 31)]})
    result = limno.profile(
        table, time="t", granularities=["1 day", "4 weeks", "1 year"], timezone="Asia/Tokyo", out=tmp_path
    )
    assert (
        sum(row["count"] for row in result.profile.to_pylist() if row["column_name"] == ":table")
        + 3 * result.rows_without_time
        == 6
    )
