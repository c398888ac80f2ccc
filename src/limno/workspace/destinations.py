"""Destinations. Admins define them, anyone may notify them, and nobody reads their secrets back."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any
from uuid import uuid4

import sqlalchemy as sa

from limno.errors import AlreadyExists, InvalidInput, NotFound, suggest
from limno.notify import Attempt, webhook
from limno.spec.destinations import DestinationSpec, DestinationType
from limno.spec.fields import Title
from limno.spec.messages import Message
from limno.workspace import outbox
from limno.workspace.outbox import lanes
from limno.workspace.recipients import Directory, Recipient, destinations
from limno.workspace.resource import Record, Resource, operation
from limno.workspace.sending import try_once
from limno.workspace.store import now


class Destination(Record):
    id: str
    name: str
    type: DestinationType
    addresses: tuple[str, ...]
    given: tuple[str, ...]  # the names of the settings that have a value
    header_names: tuple[str, ...]
    created_at: datetime
    waiting: int  # messages
    sent_at: datetime | None  # of the latest message that it took
    failing_since: datetime | None
    error: str | None  # why the latest try failed; shown to admins only


class Destinations(Resource):
    """Each is known by its name or its id."""

    @operation
    def create(self, name: Title, **settings: Any) -> Destination:
        """The settings are the fields of `DestinationSpec`."""
        self.lake.require_admin("create destinations")
        values = {"id": str(uuid4()), "name": name, "settings": _checked(settings), "created_at": now()}
        with self.store.writing():
            self._require_free(name)
            self.store.write(destinations.insert().values(values))
        return self.get(name)

    @operation
    def update(self, destination: str, *, name: Title | None = None, **changes: Any) -> Destination:
        """Change some settings; None clears one. New settings get a try at the messages that the old ones failed."""
        self.lake.require_admin("change destinations")
        with self.store.writing():
            row = self._row(destination)
            if changes.get("type", row.settings["type"]) != row.settings["type"]:
                raise InvalidInput(f"{row.name!r} is of type {row.settings['type']}. Create another for a new type.")
            if name not in (None, row.name):
                self._require_free(name)
            values = {"name": name or row.name, "settings": _checked(row.settings | changes)}
            self.store.write(destinations.update().filter_by(id=row.id).values(values))
            if values["settings"] != row.settings:
                outbox.retry(self.store, row.id)
        return self.get(row.id)

    @operation
    def get(self, destination: str) -> Destination:
        return self._records(destinations.c.id == self._row(destination).id)[0]

    @operation
    def list(self) -> Sequence[Destination]:
        return self._records(sa.true())

    @operation
    def delete(self, destination: str) -> None:
        """Its unsent messages go with it, and rules and alerts stop notifying it."""
        self.lake.require_admin("delete destinations")
        self.store.write(destinations.delete().filter_by(id=self._row(destination).id))

    @operation
    def test(self, destination: str) -> None:
        """Send a test message now, past the outbox, and raise the reason if it is not accepted."""
        self.lake.require_admin("test destinations")
        row = self._row(destination)
        spec = DestinationSpec.parse(row.settings)
        for target in [DestinationSpec(type="email", addresses=(each,)) for each in spec.addresses] or [spec]:
            if failure := try_once(self.lake.workspace, uuid4().hex, _test_message(row.name), target):
                failure.args = (f"{row.name} did not take the test message. {failure}",)
                raise failure

    @operation
    def look_up(self, names: Sequence[str]) -> Sequence[Recipient]:
        """Say what each of these would notify: a destination, a user or a plain address."""
        return Directory(self.store).named(names)

    def _row(self, destination: str) -> Any:
        rows = self.store.rows(destinations.select())
        if found := [row for row in rows if destination in (row.id, row.name)]:
            return found[0]
        hint = suggest(destination[:255], (row.name for row in rows), "Destinations")
        raise NotFound(f"The destination {destination[:255]!r} does not exist. {hint}")

    def _require_free(self, name: str | None) -> None:
        if self.store.row(destinations.select().filter_by(name=name)):
            raise AlreadyExists(f"A destination named {name!r} already exists. Choose another name.", "name")

    def _records(self, condition: sa.ColumnElement[bool]) -> Sequence[Destination]:
        is_waiting = (outbox.outbox.c.lane == destinations.c.id) & (outbox.outbox.c.state == outbox.PENDING)
        waiting = sa.select(sa.func.count()).where(is_waiting).scalar_subquery().label("waiting")
        query = sa.select(destinations, waiting, lanes.c.sent_at, lanes.c.failing_since, lanes.c.error)
        records = []
        for row in self.store.rows(query.outerjoin(lanes).where(condition).order_by(destinations.c.created_at)):
            spec = DestinationSpec.parse(row.settings)
            shown: dict[str, Any] = {"type": spec.type, "addresses": spec.addresses, "given": spec.given}
            shown |= {"header_names": tuple(spec.headers), "error": row.error if self.principal.is_admin else None}
            records.append(Destination.model_validate({**row._mapping, **shown}))
        return records


def _checked(settings: dict[str, Any]) -> dict[str, Any]:
    spec = DestinationSpec.parse({name: value for name, value in settings.items() if value not in (None, "")})
    if spec.body:
        webhook.check(Attempt("sample", _test_message("sample"), spec))
    return spec.model_dump(mode="json", exclude_defaults=True)


def _test_message(name: str) -> Message:
    text = f"Messages for {name} arrive here. Nothing is wrong."
    return Message(key=f"test-{uuid4().hex}", event="test", title="Test from Limno", text=text, severity="low")
