"""Six weeks of the shop's loads, up to a given time, and the faults among them."""

import math
from collections.abc import Callable
from datetime import datetime, timedelta
from functools import cache
from pathlib import Path

import pyarrow as pa

from limno.cli.demo.history import History
from limno.cli.demo.rows import DAY, Shop

DAYS = 42
SILENT_HOURS = 4  # since the clickstream job last succeeded

_HOUR = timedelta(hours=1)
_CLICKSTREAM_DAYS = 23
_LABEL_DELAY = 3  # days
_WEEKDAYS = (1.04, 1.0, 0.98, 1.0, 1.06, 0.9, 0.86)  # orders, from Monday


def write_lakehouse(folder: Path, now: datetime) -> None:
    """Write each table to `folder/schema/table`."""
    shop, table = Shop(), cache(lambda name: History(folder.joinpath(*name.split("."))))
    today = now.replace(hour=0, minute=0, second=0, microsecond=0)
    lag = min(2 * _HOUR, (now - today) / 2)  # each day's rows land after midnight, and today's have landed by now
    loads = {age: today - (age - 1) * DAY + lag * shop.about(1000, 0.05) / 1000 for age in range(DAYS, 0, -1)}
    for age, at in loads.items():
        _write_day(shop, table, today - age * DAY, at, age)
    _write_predictions(shop, table, today, loads)
    _write_clickstream(shop, table, now)


def _write_day(shop: Shop, table: Callable[[str], History], day: datetime, at: datetime, age: int) -> None:
    """`age` is 1 for yesterday, whose load has three faults. Another lies nine days back, and is over."""
    count = shop.about(3200 * _WEEKDAYS[day.weekday()] * (1 - age / 900))
    orders = shop.orders(day, count, in_cents="asia_pacific" if age == 1 else None)
    table("sales.orders").write(at, orders)
    table("sales.payments").write(at, shop.payments(orders, no_country_from="wallet" if age in (1, 9) else None))
    table("sales.refunds").write(at, shop.refunds(day, shop.about(count * 0.2)))
    table("customers.sign_ups").write(at, shop.sign_ups(day, shop.about(count * 0.3)))
    table("customers.reviews").write(at, shop.reviews(day, shop.about(count * 0.25)))
    table("customers.tickets").write(at, shop.tickets(day, shop.about(count * 0.15)))
    table("supply.shipments").write(at, shop.shipments(day, shop.about(count * 0.9)))
    table("supply.stock_counts").write(at, shop.stock(day, 412 if age == 1 else shop.about(9800, 0.015)))


def _write_predictions(
    shop: Shop, table: Callable[[str], History], today: datetime, loads: dict[int, datetime]
) -> None:
    """Version 2 takes over in the course of two weeks, and each day's labels are merged in days later."""
    table("ml.returns_training").write(loads[DAYS], shop.predictions(today - (DAYS + 1) * DAY, 20_000, 0.5))
    log, labelled = table("ml.returns_predictions"), {}
    for age, at in loads.items():
        rows = labelled[age] = shop.predictions(
            today - age * DAY, shop.about(3000), 0 if age > 24 else 0.5 if age > 10 else 1
        )
        log.write(
            at, rows.drop_columns("was_returned").append_column("was_returned", pa.nulls(len(rows), pa.int32())), age
        )
        if (due := age + _LABEL_DELAY) in labelled:
            figures = {"numTargetRowsInserted": "0", "numTargetRowsUpdated": str(len(labelled[due]))}
            log.write(at + timedelta(milliseconds=1), labelled[due], due, "MERGE", operationMetrics=figures)


def _write_clickstream(shop: Shop, table: Callable[[str], History], now: datetime) -> None:
    last = now.replace(minute=0, second=0, microsecond=0) - SILENT_HOURS * _HOUR
    for hours_back in range(24 * _CLICKSTREAM_DAYS, -1, -1):
        end = last - hours_back * _HOUR
        count = shop.about(400 * (1 + 0.5 * math.sin((end.hour - 10) * math.pi / 12)), 0.05)
        at = end + timedelta(seconds=shop.about(240, 0.15))
        table("web.page_views").write(at, shop.page_views(end - _HOUR, count))
        table("web.sessions").write(at + timedelta(minutes=3), shop.sessions(end - _HOUR, count // 4))
