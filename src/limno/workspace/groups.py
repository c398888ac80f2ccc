"""Groups of users. `admins` and `users`, which holds everyone, are built in."""

from collections.abc import Sequence

from limno.errors import InvalidState
from limno.workspace.principals import ADMINS, EVERYONE, add, named, principals, remove, set_member
from limno.workspace.resource import Record, Resource, operation


class Group(Record):
    id: int
    name: str
    members: tuple[str, ...]


class Groups(Resource):
    @operation
    def get(self, name: str) -> Group:
        group_id = named(self.store, name, is_group=True).id
        return next(group for group in self.list() if group.id == group_id)

    @operation
    def list(self) -> Sequence[Group]:
        users = self.lake.users.list()
        return [
            Group(id=row.id, name=row.name, members=tuple(user.name for user in users if row.name in user.groups))
            for row in self.store.rows(principals.select().where(principals.c.is_group).order_by(principals.c.name))
        ]

    @operation
    def create(self, name: str, members: Sequence[str] = ()) -> Group:
        self.lake.require_admin("add groups")
        with self.store.writing():
            add(self.store, name, is_group=True)
            return self.update(name, add=members)

    @operation
    def update(self, name: str, *, add: Sequence[str] = (), remove: Sequence[str] = ()) -> Group:
        self.lake.require_admin("change groups")
        with self.store.writing():
            group_id = named(self.store, name, is_group=True).id
            if group_id == EVERYONE:
                raise InvalidState("The group `users` always holds everyone. Create a group of your own.")
            for users, is_member in ((add, True), (remove, False)):
                for user in users:
                    set_member(self.store, group_id, named(self.store, user, is_group=False).id, is_member)
        return self.get(name)

    @operation
    def delete(self, name: str, *, give_to: str | None = None) -> None:
        self.lake.require_admin("delete groups")
        group = named(self.store, name, is_group=True)
        if group.id in (ADMINS, EVERYONE):
            raise InvalidState(f"The group {group.name!r} is built in and cannot be deleted.")
        remove(self.store, group, give_to)
