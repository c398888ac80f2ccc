"""An endpoint's stored history: a tally for each model by the minute, by the hour, and for all time."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import asdict
from datetime import UTC, datetime, timedelta

import sqlalchemy as sa

from limno.spec.traffic import Tally
from limno.workspace.endpoint_rows import endpoint_key, endpoints
from limno.workspace.resource import Record
from limno.workspace.store import Store, Time, metadata, now

MINUTE, HOUR, ALL_TIME = 60, 3600, 0  # spans, in seconds
KEPT = {MINUTE: timedelta(days=3), HOUR: timedelta(days=400)}

traffic = sa.Table(
    "endpoint_traffic",
    metadata,
    endpoint_key(),
    sa.Column("span", sa.Integer, primary_key=True),
    sa.Column("start", Time, primary_key=True),
    sa.Column("model", sa.String, primary_key=True),
    sa.Column("tally", sa.JSON, nullable=False),
)

Tallies = Mapping[tuple[str, str, int], Tally]  # by endpoint id, model, and a second of the minute (from 1970)


class Period(Record):
    start: datetime
    model: str
    tally: Tally


def start_of(seconds: float, span: int) -> datetime:
    return datetime.fromtimestamp(span and seconds // span * span, UTC)


def add(store: Store, tallies: Tallies) -> None:
    """Add to what is stored, so that any number of servers may. Deleted endpoints are passed over."""
    sums: dict[tuple[str, int, datetime, str], Tally] = defaultdict(Tally)
    for (endpoint_id, model, seconds), tally in tallies.items():
        for span in (MINUTE, HOUR, ALL_TIME):
            sums[endpoint_id, span, start_of(seconds, span), model].add(tally)
    if not sums:
        return
    with store.writing():
        existing = {row.id for row in store.rows(sa.select(endpoints.c.id))}
        for values, tally in sums.items():
            key = dict(zip(("endpoint_id", "span", "start", "model"), values, strict=True))
            if old := store.row(traffic.select().filter_by(**key)):
                tally.add(Period(**old._mapping).tally)
                store.write(traffic.update().filter_by(**key).values(tally=asdict(tally)))
            elif key["endpoint_id"] in existing:
                store.write(traffic.insert().values(**key, tally=asdict(tally)))


def periods(store: Store, endpoint_id: str, span: int, since: datetime | None = None) -> list[Period]:
    query = traffic.select().filter_by(endpoint_id=endpoint_id, span=span).order_by(traffic.c.start, traffic.c.model)
    return [Period(**row._mapping) for row in store.rows(query.where(traffic.c.start >= since) if since else query)]


def forget_old(store: Store, endpoint_id: str) -> None:
    for span, age in KEPT.items():
        store.write(traffic.delete().filter_by(endpoint_id=endpoint_id, span=span).where(traffic.c.start < now() - age))
