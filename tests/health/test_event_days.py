from datetime import date
from zoneinfo import ZoneInfo

import pytest

from limno.errors import InvalidInput
from tests.health.histories import DAY, HOUR, MINUTE, MONDAY, every
from tests.health.tables import utc

TABLE = "main.sales.orders"


def dated(counts, first=0, column="day", **constants):
    days = [MONDAY.date() + (first + index) * DAY for index, count in enumerate(counts) for _ in range(count)]
    return {column: days} | {name: [value] * len(days) for name, value in constants.items()}


def test_an_initial_load_is_no_days_volume(orders, scan):
    orders.write(MONDAY, 140_000).write(MONDAY + DAY, 412)
    result = scan(MONDAY + DAY)
    assert (result.status, result.daily.error_code, result.daily.value) == ("Unknown", "NOT_ENOUGH_HISTORY", 412)


def test_the_column_that_dates_the_rows_is_found_among_others(orders, scan):
    rows = dated([100] * 14, column="updated_on")
    days = rows["updated_on"]
    rows |= {"born": [day - 9000 * DAY for day in days], "expires": [day + 90 * DAY for day in days], "sold": days}
    orders.write(MONDAY + 14 * DAY, rows | {"seen": [MONDAY + 14 * DAY] * len(days)})
    result = scan(MONDAY + 14 * DAY)
    assert (result.counted_by, result.daily.status, result.daily.value) == ("sold", "Healthy", 100)


@pytest.mark.parametrize("as_date", [True, False])
def test_a_young_hourly_feed_is_not_judged_on_its_unfinished_day(orders, scan, as_date):
    def events(hours):
        return {"ts": [hour.date() if as_date else hour for hour in hours for _ in range(10)]}

    start = MONDAY + 14 * DAY + 20 * HOUR
    orders.write(start, events(every(HOUR, 14 * 24 + 20)))
    for hour in every(HOUR, 7, start):
        result = scan(hour + 5 * MINUTE)
        assert (result.daily.status, result.daily.value) == ("Healthy", 240)
        orders.write(hour + HOUR, events([hour]))


def test_days_are_cut_in_the_tables_zone(lake, orders, scan):
    midnights = every(DAY, 15, MONDAY.replace(tzinfo=ZoneInfo("Asia/Tokyo")))
    for midnight in midnights:
        hours = [hour.astimezone(MONDAY.tzinfo) for hour in every(HOUR, 24, midnight - DAY)]
        orders.write(midnight + 10 * MINUTE, {"ts": hours * 10})
    at = midnights[-1] + 10 * HOUR
    for options in ({"timezone": "Asia/Tokyo"}, {"timezone": "UTC"}):
        lake.health.set(TABLE, time="TS", **options)
        assert (scan(at).status, scan(at).daily.value) == ("Healthy", 240)


def test_a_backfill_repairs_its_own_day_but_not_the_past(lake, orders, scan):
    orders.write(MONDAY + 14 * DAY, dated([500] * 14))
    lake.health.set(TABLE, time="day")
    scan(MONDAY + 14 * DAY)
    orders.write(MONDAY + 15 * DAY, dated([20], 14))
    short = scan(MONDAY + 15 * DAY)
    assert short.message == "20 rows arrived for 2025-03-17 by day, against an expected 450 to 555."
    orders.write(MONDAY + 15.1 * DAY, dated([500], 14), "overwrite", predicate="day = '2025-03-17'")
    assert (scan(MONDAY + 15.2 * DAY).status, scan(MONDAY + 15.2 * DAY).daily.value) == ("Healthy", 500)
    assert scan(MONDAY + 15 * DAY).daily == short.daily


def test_commits_that_bring_only_old_rows_leave_the_day_empty(lake, orders, scan):
    for day in range(12):
        orders.write(MONDAY + (day + 1) * DAY, dated([50], min(day, 10)))
    lake.health.set(TABLE, time="day")
    result = scan(MONDAY + 12 * DAY)
    assert (result.freshness.status, result.daily.status, result.daily.value) == ("Healthy", "Unhealthy", 0)


def test_rows_are_counted_though_earlier_files_were_vacuumed(lake, orders, scan):
    orders.write(MONDAY + 13 * DAY, dated([50] * 13)).write(MONDAY + 14 * DAY, dated([50] * 13 + [5]), "overwrite")
    orders.delta.vacuum(0, dry_run=False, enforce_retention_duration=False)
    lake.health.set(TABLE, time="day")
    daily = scan(MONDAY + 14 * DAY).daily
    assert (daily.status, daily.value, daily.expected) == ("Unhealthy", 5, 50)


@pytest.mark.parametrize("day", [date(2025, 3, 10), "2025-03-10"])
def test_a_deadline_applies_to_the_newest_date(lake, orders, scan, day):
    orders.write(utc("2025-03-11T05:00"), {"day": [day], "n": [1]}, partition_by=["day"])
    lake.health.set(TABLE, time="day", deadline="1 day")
    assert "the newest row is 30 hours old" in scan(utc("2025-03-11T06:00")).message
    lake.health.set(TABLE, deadline="07:00")
    orders.write(utc("2025-03-12T05:00"), {"day": [day], "n": [1]})
    statuses = [scan(utc(f"2025-03-12T{hour}")).freshness.status for hour in ("06:59", "07:01")]
    assert statuses == ["Healthy", "Unhealthy"]


@pytest.mark.parametrize("time", [None, "day"])
def test_a_short_segment_is_named_and_a_new_one_is_not(lake, orders, scan, time):
    def load(day, **counts):
        regions = [region for region, count in counts.items() for _ in range(count)]
        orders.write(MONDAY + (day + 1) * DAY, dated([len(regions)], day) | {"region": regions})

    for day in range(12):
        load(day, eu=1000, us=50, asia=40)
    lake.health.set(TABLE, segments="region", time=time)
    assert scan(MONDAY + 12 * DAY).status == "Healthy"
    load(12, eu=1000, us=5, mars=50)
    result = scan(MONDAY + 13 * DAY)
    assert (result.status, result.daily.status) == ("Unhealthy", "Healthy")
    assert sorted((each.name, each.value) for each in result.segments) == [("region=asia", 0), ("region=us", 5)]


def test_columns_that_cannot_be_counted_are_explained(lake, orders, scan):
    orders.steady(every(DAY, 12), {"id": range(2000), "note": ["soon"] * 2000})
    with pytest.raises(InvalidInput, match=r"no column 'nite'\. Did you mean 'note'"):
        lake.health.set(TABLE, time="nite")
    with pytest.raises(InvalidInput, match="holds no times"):
        lake.health.set(TABLE, time="id")
    lake.health.set(TABLE, time="note")
    result = scan(MONDAY + 11 * DAY)
    assert (result.freshness.status, result.daily.error_code) == ("Healthy", "COLUMN_UNREADABLE")
    lake.health.set(TABLE, reset=True, segments=["id"])
    assert "more than 1000 segments" in scan(MONDAY + 11 * DAY).message
