"""People and programs that sign in. Anyone may see who they are; admins change them."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime

import sqlalchemy as sa

from limno.spec.fields import check_address
from limno.workspace.principals import ADMINS, add, memberships, named, principals, remove, set_member
from limno.workspace.resource import Record, Resource, operation


class User(Record):
    id: int
    name: str
    email: str | None
    is_admin: bool
    groups: tuple[str, ...]
    created_at: datetime


class Users(Resource):
    @operation
    def me(self) -> User:
        return self.get(self.principal.name)

    @operation
    def get(self, name: str) -> User:
        return self._users(principals.c.id == named(self.store, name, is_group=False).id)[0]

    @operation
    def list(self) -> Sequence[User]:
        return self._users(~principals.c.is_group)

    @operation
    def create(self, name: str, *, email: str | None = None, admin: bool = False) -> User:
        """Add a user. A name that is an email address is also the default for `email`."""
        self.lake.require_admin("add users")
        email = email or (name if "@" in name else None)
        with self.store.writing():
            add(self.store, name, is_group=False)
            return self.update(name, email=email, admin=admin)

    @operation
    def update(self, name: str, *, email: str | None = None, admin: bool | None = None) -> User:
        self.lake.require_admin("change users")
        with self.store.writing():
            user_id = named(self.store, name, is_group=False).id
            if email is not None:
                address = check_address(email, "email") if email else None
                self.store.write(principals.update().filter_by(id=user_id).values(email=address))
            if admin is not None:
                set_member(self.store, ADMINS, user_id, admin)
        return self.get(name)

    @operation
    def delete(self, name: str, *, give_to: str | None = None) -> None:
        """Delete a user with their tokens and grants. What they own passes to `give_to`."""
        self.lake.require_admin("delete users")
        remove(self.store, named(self.store, name, is_group=False), give_to)

    def _users(self, which: sa.ColumnElement[bool]) -> Sequence[User]:
        groups = defaultdict(list)
        joined = memberships.join(principals, principals.c.id == memberships.c.group_id)
        for row in self.store.rows(sa.select(memberships.c.user_id, principals.c.name).select_from(joined)):
            groups[row.user_id].append(row.name)
        return [
            User(**row._mapping, is_admin="admins" in groups[row.id], groups=(*sorted(groups[row.id]), "users"))
            for row in self.store.rows(principals.select().where(which).order_by(principals.c.name))
        ]
