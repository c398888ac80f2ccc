"""Who can be notified: destinations, users and plain addresses. Rules and alerts store them as keys."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal

import sqlalchemy as sa

from limno.errors import InvalidInput, LimitExceeded, NotFound, suggest
from limno.spec.destinations import MAX_RECIPIENTS, NO_MAIL_SERVER, SmtpSettings
from limno.spec.fields import check_address
from limno.spec.settings import read_settings
from limno.workspace.principals import principals
from limno.workspace.resource import Record
from limno.workspace.store import Store, Time, metadata

destinations = sa.Table(
    "destinations",
    metadata,
    sa.Column("id", sa.String, primary_key=True),
    sa.Column("name", sa.String, nullable=False, unique=True),
    sa.Column("settings", sa.JSON, nullable=False),
    sa.Column("created_at", Time, nullable=False),
)


class Recipient(Record):
    kind: Literal["destination", "user", "address"]
    id: str
    name: str
    address: str | None = None

    @property
    def key(self) -> str:
        """What is stored: it survives a destination's renaming and a user's change of address."""
        if self.kind == "address":
            return self.name
        return user_key(self.name) if self.kind == "user" else f"<destination>{self.id}"


def user_key(name: str) -> str:
    return f"<user>{name}"  # no address holds a bracket


class Directory:
    """The destinations and users, read once."""

    def __init__(self, store: Store) -> None:
        self._known = [
            Recipient(kind="destination", id=row.id, name=row.name)
            for row in store.rows(sa.select(destinations.c.id, destinations.c.name))
        ]
        for row in store.rows(principals.select().filter_by(is_group=False)):
            address = row.email or (row.name if "@" in row.name else None)
            self._known.append(Recipient(kind="user", id=str(row.id), name=row.name, address=address))
        self._by_key = {each.key: each for each in self._known}

    def named(self, names: Sequence[str]) -> list[Recipient]:
        """Look up what someone typed: destinations by name or id, users, or email addresses."""
        if len(names) > MAX_RECIPIENTS:
            raise LimitExceeded(f"At most {MAX_RECIPIENTS} recipients are notified. Use a mailing list.", "notify")
        return list({(found := self._named(name)).key: found for name in names}.values())

    def with_keys(self, keys: Iterable[str]) -> list[Recipient]:
        """Destinations and users that have been deleted are left out."""
        return [self._by_key.get(key) or _address(key) for key in keys if key in self._by_key or key[0] != "<"]

    def _named(self, name: str) -> Recipient:
        for each in self._known:
            if each.kind == "destination" and name in (each.name, each.id):
                return each
        if user := self._by_key.get(user_key(name.lower())):
            if not user.address:
                raise InvalidInput(f"The user {user.name} has no email address. See `limno user update`.", "notify")
            return user
        if "@" not in name:
            hint = suggest(name[:255], (each.name for each in self._known if each.kind != "user"), "Destinations")
            raise NotFound(f"{name[:255]!r} is not a destination, a user or an email address. {hint}", "notify")
        return _address(check_address(name, "notify"))


def mail_warnings(home: Path, recipients: Iterable[Recipient]) -> tuple[str, ...]:
    """Say so beforehand if some of these could not be reached."""
    is_unsent = any(each.address for each in recipients) and not read_settings(SmtpSettings, home, "smtp").host
    return (NO_MAIL_SERVER,) * is_unsent


def _address(address: str) -> Recipient:
    return Recipient(kind="address", id=address, name=address, address=address)
