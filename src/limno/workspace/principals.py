"""Users and groups as stored. They share one set of names and ids."""

import re
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from limno.errors import AlreadyExists, InvalidInput, InvalidState, NotFound, Unauthenticated
from limno.workspace.store import Store, Time, metadata, now

ADMINS, EVERYONE = 1, 2  # the built-in groups `admins` and `users`

principals = sa.Table(
    "principals",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("name", sa.String, nullable=False, unique=True),
    sa.Column("is_group", sa.Boolean, nullable=False),
    sa.Column("email", sa.String),
    sa.Column("created_at", Time, nullable=False),
)
memberships = sa.Table(
    "memberships",
    metadata,
    sa.Column("user_id", sa.Integer, sa.ForeignKey("principals.id", ondelete="CASCADE"), primary_key=True),
    sa.Column("group_id", sa.Integer, sa.ForeignKey("principals.id", ondelete="CASCADE"), primary_key=True),
)


@dataclass(frozen=True)
class Principal:
    id: int
    name: str
    ids: frozenset[int]  # its own and its groups'

    @property
    def is_admin(self) -> bool:
        return ADMINS in self.ids


def load(store: Store, principal_id: int) -> Principal:
    joined = principals.outerjoin(memberships, memberships.c.user_id == principals.c.id)
    query = sa.select(principals.c.name, memberships.c.group_id).select_from(joined)
    if not (rows := store.rows(query.where(principals.c.id == principal_id))):
        raise Unauthenticated("This user has been deleted.")
    groups = (row.group_id for row in rows if row.group_id)
    return Principal(principal_id, rows[0].name, frozenset({principal_id, EVERYONE, *groups}))


def first_admin(store: Store) -> int:
    query = sa.select(memberships.c.user_id).where(memberships.c.group_id == ADMINS).order_by(memberships.c.user_id)
    if not (row := store.row(query)):  # only ever inside a change, which this undoes
        raise InvalidState("That would leave the workspace with no admin. Make someone else an admin first.")
    return int(row.user_id)


def named(store: Store, name: str, *, is_group: bool | None = None) -> Any:
    """Return the row of a user or group, or with `is_group` of only the one kind."""
    row = store.row(principals.select().where(principals.c.name == _spelling(name)))
    if not row or is_group not in (None, row.is_group):
        kind = {None: "user or group", False: "user", True: "group"}[is_group]
        raise NotFound(f"The {kind} {name!r} does not exist. See `limno user list` and `limno group list`.")
    return row


def add(store: Store, name: str, *, is_group: bool, email: str | None = None) -> int:
    name = _spelling(name)
    with store.writing():
        if store.row(principals.select().where(principals.c.name == name)):
            raise AlreadyExists(f"A user or group named {name!r} already exists.", "name")
        store.write(principals.insert().values(name=name, is_group=is_group, email=email, created_at=now()))
        return int(named(store, name).id)


def remove(store: Store, row: Any, heir: str | None) -> None:
    """Delete a user or group. What it owns, in any table with an `owner_id` column, passes to `heir`."""
    with store.writing() as connection:
        heir_id = named(store, heir).id if heir else row.id
        stored = sa.MetaData()
        stored.reflect(connection)
        for table in (table for table in stored.tables.values() if "owner_id" in table.c):
            owned = store.write(table.update().where(table.c.owner_id == row.id).values(owner_id=heir_id))
            if owned and heir_id == row.id:
                raise InvalidState(f"{row.name} still owns things. Name who takes them over with --give-to.", "give_to")
        store.write(principals.delete().where(principals.c.id == row.id))
        first_admin(store)


def set_member(store: Store, group_id: int, user_id: int, is_member: bool) -> None:
    with store.writing():
        store.write(memberships.delete().filter_by(group_id=group_id, user_id=user_id))
        if is_member:
            store.write(memberships.insert().values(group_id=group_id, user_id=user_id))
        first_admin(store)


def _spelling(name: str) -> str:
    spelling = name.strip().strip("`").lower()
    if not re.fullmatch(r"\w[\w .@+'-]{0,254}", spelling):
        raise InvalidInput(
            f"{name[:300]!r} is not a valid name. Use up to 255 letters, digits, spaces and the signs . @ + ' - _",
            "name",
        )
    return "users" if spelling == "account users" else spelling  # Databricks' name for everyone
