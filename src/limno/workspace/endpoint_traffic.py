"""An endpoint's stored history: a tally for each model by the minute, by the hour, and for all time."""

from collections import defaultdict
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta

import sqlalchemy as sa
from pydantic import TypeAdapter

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
_TALLY = TypeAdapter(Tally)


class Period(Record):
    start: datetime
    model: str
    tally: Tally


def start_of(seconds: float, span: int) -> datetime:
    return datetime.fromtimestamp(span and seconds // span * span, UTC)


def add(store: Store, tallies: Tallies) -> None:
    """Add to what is stored, so that any number of servers may. Deleted endpoints are passed over."""
    sums: dict[tuple[str, int], dict[tuple[datetime, str], Tally]] = defaultdict(lambda: defaultdict(Tally))
    for (endpoint_id, model, seconds), tally in tallies.items():
        for span in (MINUTE, HOUR, ALL_TIME):
            sums[endpoint_id, span][start_of(seconds, span), model].add(tally)
    if not sums:
        return
    with store.writing():
        existing, rows = {row.id for row in store.rows(sa.select(endpoints.c.id))}, []
        for (endpoint_id, span), grown in sums.items():
            if endpoint_id in existing:
                # Rows from the earliest that changes are all written anew. They are the last one or two.
                since = min(start for start, _ in grown)
                for old in periods(store, endpoint_id, span, since):
                    grown[old.start, old.model].add(old.tally)
                key = {"endpoint_id": endpoint_id, "span": span}
                store.write(traffic.delete().filter_by(**key).where(traffic.c.start >= since))
                rows += [
                    key | {"start": start, "model": model, "tally": _TALLY.dump_python(tally)}
                    for (start, model), tally in grown.items()
                ]
        store.write(traffic.insert(), rows)


def periods(store: Store, endpoint_id: str, span: int, since: datetime | None = None) -> list[Period]:
    query = traffic.select().filter_by(endpoint_id=endpoint_id, span=span).order_by(traffic.c.start, traffic.c.model)
    return [Period(**row._mapping) for row in store.rows(query.where(traffic.c.start >= since) if since else query)]


def forget_old(store: Store, endpoint_id: str) -> None:
    for span, age in KEPT.items():
        store.write(traffic.delete().filter_by(endpoint_id=endpoint_id, span=span).where(traffic.c.start < now() - age))
