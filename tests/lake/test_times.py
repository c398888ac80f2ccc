from datetime import UTC, date, datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from limno.errors import InvalidInput
from limno.lake.times import parse_times, to_instants

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
MICROSECOND = timedelta(microseconds=1)
ZONES = ["America/New_York", "Australia/Lord_Howe", "Pacific/Apia", "America/Sao_Paulo", "Europe/Dublin", "UTC"]
at = datetime.fromisoformat


def wall(times):
    return np.array([(time.replace(tzinfo=UTC) - EPOCH) // MICROSECOND for time in times], np.int64)


@pytest.mark.parametrize("zone", [*map(ZoneInfo, ZONES), timezone(timedelta(hours=5, minutes=45))], ids=str)
def test_wall_clocks_become_the_instants_that_python_gives(zone):
    year = [at("2011-01-01") + timedelta(minutes=30 * step, microseconds=-(step % 3)) for step in range(17_600)]
    ages = [at("0001-01-02") + timedelta(hours=hours) for hours in range(0, 87_640_000, 30_011)]
    for times in (year, [*ages, at("9999-03-14 02:30"), at("9999-12-31 23:59")], year[:1], []):
        expected = [(time.replace(tzinfo=zone) - EPOCH) // MICROSECOND for time in times]
        assert to_instants(wall(times), zone).tolist() == expected


def test_a_repeated_time_is_the_earlier_and_a_skipped_one_moves_forward():
    instants = to_instants(wall([at("2024-11-03 01:30"), at("2024-03-10 02:30")]), ZoneInfo("America/New_York"))
    assert instants.tolist() == wall([at("2024-11-03 05:30"), at("2024-03-10 07:30")]).tolist()


def test_sparks_spellings_are_read_with_no_pattern():
    cases = {
        "2024": "2023-12-31T15:00Z",
        " 2024-3-5 ": "2024-03-04T15:00Z",
        "2024-03-05T1:2:3.123456789Z": "2024-03-05T01:02:03.123456Z",
        "2024-03-05 10:00:00+5:30": "2024-03-05T04:30Z",
        "2024-03-05T10-1:0": "2024-03-05T11:00Z",
        "2024-03-05 10:00:00+0130": "2024-03-05T08:30Z",
        "2024-03-05 10:00:00.5 -0800": "2024-03-05T18:00:00.5Z",
        "2024-07-05 10:00:00 Europe/Paris": "2024-07-05T08:00Z",
        "2024-07-05 10:00:00 PST": "2024-07-05T17:00Z",
        "2024-07-05 10:00:00 GMT+1": "2024-07-05T09:00Z",
    }
    unreadable = ["2023-02-29", "2024-13-01", "2024-01-01 24:00:00", "2024-01-01 10:00:00 Mars", "03/04/2024", "", None]
    times = parse_times(pa.chunked_array([list(cases), unreadable]), None, ZoneInfo("Asia/Tokyo"))
    assert times.to_pylist() == [*map(at, cases.values()), *[None] * len(unreadable)]


@pytest.mark.parametrize("odd", [[], ["soon"]])
@pytest.mark.parametrize("text", ["2024-03-05", "2024-03-05 10:00:01.25", "2024-03-05T10:00:00+02:00"])
def test_the_type_follows_the_spelling(text, odd):
    expected = [date.fromisoformat(text) if len(text) == 10 else at(text), *[None] * len(odd)]
    assert parse_times(pa.array([text, *odd]), None).to_pylist() == expected
    assert parse_times(pa.array([text, *odd]).dictionary_encode(), None).to_pylist() == expected


@pytest.mark.parametrize(
    ("java", "strftime"),
    [
        ("dd/MM/yyyy HH:mm", "%d/%m/%Y %H:%M"),
        ("M/d/yy h:mm:ss a", "%m/%d/%y %I:%M:%S %p"),
        ("yyyyMMddHHmmss", "%Y%m%d%H%M%S"),
        ("EEE, d MMMM yyyy 'at' HH:mm[:ss.SSSSSS]", "%a, %d %B %Y at %H:%M:%S.%f"),
        ("yyyy-DDD'T'HH:mmXXX", "%Y-%jT%H:%M%z"),
    ],
)
@settings(max_examples=15)
@given(st.lists(st.datetimes(at("2000-01-01"), at("2068-01-01")), min_size=1))
def test_patterns_read_as_strptime_does(java, strftime, times):
    texts = [time.replace(tzinfo=timezone(timedelta(hours=-3))).strftime(strftime) for time in times]
    expected = [datetime.strptime(text, strftime) for text in texts]  # noqa: DTZ007
    assert (
        parse_times(pa.array(texts), java).to_pylist() == parse_times(pa.array(texts), strftime).to_pylist() == expected
    )


@pytest.mark.parametrize(
    "pattern", ["yyyy-mm-dd", "YYYY-MM-dd", "yyyy-MM-DD", "yyyy-MM-dd hh:mm", "HH:mm", "%Y-%Q", "yyyy[-MM", ""]
)
def test_a_pattern_that_would_misread_is_refused(pattern):
    with pytest.raises(InvalidInput, match="is not a time format"):
        parse_times(pa.array(["2024-03-05"]), pattern)


def test_nothing_readable_is_all_null():
    assert parse_times(pa.array(["x", None]), "dd/MM/yyyy").to_pylist() == [None, None]
    assert len(parse_times(pa.chunked_array([], pa.string()), "dd/MM/yyyy HH:mm Z")) == 0
