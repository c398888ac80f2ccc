"""When each schedule fires next. However many processes look, each firing goes to one of them."""

from collections.abc import Callable
from typing import Any

import sqlalchemy as sa

from limno.spec.schedule import Schedule
from limno.workspace.store import Store, Time, metadata, now

firings = sa.Table(
    "firings",
    metadata,
    sa.Column("kind", sa.String, primary_key=True),
    sa.Column("subject_id", sa.String, primary_key=True),
    sa.Column("subject_updated_at", Time, nullable=False),
    sa.Column("schedule", sa.String),  # that `next_at` follows from
    sa.Column("next_at", Time),
)

_AT_ONCE = 100  # in one transaction, so that other writers wait only briefly


def claim(
    store: Store,
    kind: str,
    subjects: sa.Select[Any],
    schedule_of: Callable[[Any], Schedule | None],
    fire: Callable[[Any], object] = lambda _: None,
) -> list[Any]:
    """Return the rows of `subjects`, which have an `id` and an `updated_at`, whose schedule has fired.

    Any number of missed firings count as one. `fire` is called for each in the transaction that claims it.
    """
    found = subjects.subquery()
    held, instant = firings.c, now()
    is_news = held.subject_updated_at.is_distinct_from(found.c.updated_at) | (held.next_at <= instant)
    joined = found.outerjoin(firings, (held.kind == kind) & (held.subject_id == found.c.id))
    known = (held.schedule.label("known_schedule"), held.next_at.label("known_next_at"))
    news = sa.select(found, *known).select_from(joined).where(is_news).limit(_AT_ONCE)
    fired = []
    while store.row(news):
        with store.writing():  # read again as the only writer: another process may have claimed them meanwhile
            store.write(firings.delete().where(held.kind == kind, held.subject_id.not_in(sa.select(found.c.id))))
            for row in store.rows(news):
                schedule = schedule_of(row)
                text = schedule and schedule.model_dump_json()
                is_known = text == row.known_schedule
                next_at = row.known_next_at if is_known else schedule and schedule.next_fire(row.updated_at)
                if schedule and next_at and next_at <= instant:
                    fire(row)
                    fired.append(row)
                    next_at = schedule.next_fire(now())
                key = {"kind": kind, "subject_id": row.id}
                store.put(firings, key, subject_updated_at=row.updated_at, schedule=text, next_at=next_at)
    return fired
