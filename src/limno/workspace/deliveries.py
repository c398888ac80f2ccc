"""What has been sent, what is waiting, and what failed."""

from collections.abc import Sequence
from datetime import datetime
from typing import Literal

import sqlalchemy as sa
from pydantic import PositiveInt

from limno.workspace import outbox as stored
from limno.workspace.outbox import lanes, outbox
from limno.workspace.recipients import Directory, destinations
from limno.workspace.resource import Record, Resource, operation
from limno.workspace.sending import send_waiting

State = Literal["PENDING", "SENT", "FAILED"]


class Delivery(Record):
    id: int
    to: str
    address: str | None
    event: str
    title: str
    state: State
    attempts: int
    error: str | None
    created_at: datetime
    ended_at: datetime | None
    next_try_at: datetime | None


class Deliveries(Resource):
    """For admins, since messages quote any table."""

    @operation
    def list(
        self, to: str | None = None, *, state: State | None = None, limit: PositiveInt = 100
    ) -> Sequence[Delivery]:
        """Return the latest messages, to one destination, user or address or to any."""
        self.lake.require_admin("see the outbox")
        return self._where(
            outbox.c.lane == self._lane(to) if to else sa.true(),
            outbox.c.state == state if state else sa.true(),
            limit=min(limit, 10_000),
        )

    @operation
    def retry(self, to: str | None = None) -> int:
        """Skip the back-off, queue failed messages again, and return how many those were."""
        self.lake.require_admin("retry messages")
        names = [self._lane(to)] if to else [lane.name for lane in self.store.rows(lanes.select())]
        return sum(stored.retry(self.store, name) for name in names)

    @operation
    def send(self) -> Sequence[Delivery]:
        """Send what is waiting, as a server does by itself. Return to admins the messages that did not get through."""
        ids = [row.id for row in self.store.rows(sa.select(outbox.c.id).filter_by(state=stored.PENDING).limit(10_000))]
        if not ids:
            return []
        send_waiting(self.lake.workspace)
        unsent = self._where(outbox.c.id.in_(ids), outbox.c.state != stored.SENT, limit=len(ids))
        return [each for each in unsent if each.error] if self.principal.is_admin else []

    def _lane(self, to: str) -> str:
        [recipient] = Directory(self.store).named([to])
        return recipient.address or recipient.id

    def _where(self, *conditions: sa.ColumnElement[bool], limit: int) -> Sequence[Delivery]:
        to = sa.func.coalesce(destinations.c.name, outbox.c.lane).label("to")
        query = sa.select(outbox, to, lanes.c.free_at, lanes.c.error.label("lane_error")).where(*conditions)
        query = query.select_from(outbox.join(lanes).outerjoin(destinations)).order_by(outbox.c.id.desc()).limit(limit)
        return [
            Delivery.model_validate(
                {**row._mapping, "event": row.message["event"], "title": row.message["title"], "next_try_at": None}
                | ({"next_try_at": row.free_at, "error": row.lane_error} if row.state == stored.PENDING else {})
            )
            for row in self.store.rows(query)
        ]
