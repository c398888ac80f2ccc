"""What saved queries and alerts share: a unique name, an owner, and a trash that keeps them for 30 days."""

from collections.abc import Callable, Sequence
from datetime import timedelta
from itertools import chain, count
from typing import Any
from uuid import uuid4

import sqlalchemy as sa

from limno.errors import AlreadyExists, InvalidState, NotFound, PermissionDenied, suggest
from limno.workspace.principals import Principal, named, principals
from limno.workspace.store import Store, Time, metadata, now

KEEP_TRASH = timedelta(days=30)


def shelf_table(name: str, *more: sa.Column[Any]) -> sa.Table:
    return sa.Table(
        name,
        metadata,
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("name", sa.String, nullable=False, index=True),
        sa.Column("owner_id", sa.Integer, sa.ForeignKey("principals.id"), nullable=False),
        sa.Column("settings", sa.JSON, nullable=False),
        sa.Column("created_at", Time, nullable=False),
        sa.Column("updated_at", Time, nullable=False),
        sa.Column("deleted_at", Time),
        *more,
    )


class Shelf:
    """One such table as one principal sees it. Only the owner and admins change a thing; `is_shared` adds readers."""

    def __init__(
        self,
        store: Store,
        table: sa.Table,
        noun: str,
        who: Principal,
        is_shared: Callable[[Any], bool] = lambda _: False,
    ) -> None:
        self._store, self._table, self._noun, self._who, self._is_shared = store, table, noun, who, is_shared

    def rows(self, *conditions: sa.ColumnElement[bool]) -> Sequence[Any]:
        table = self._table
        is_kept = table.c.deleted_at.is_(None) | (table.c.deleted_at > now() - KEEP_TRASH)
        query = sa.select(table, principals.c.name.label("owner")).join(principals).where(is_kept, *conditions)
        found = self._store.rows(query.order_by(table.c.created_at, table.c.id))
        return [row for row in found if self.is_mine(row) or self._is_shared(row)]

    def listed(self, *, trashed: bool = False) -> Sequence[Any]:
        return self.rows(self._table.c.deleted_at.is_not(None) if trashed else self._table.c.deleted_at.is_(None))

    def get(self, key: str) -> Any:
        """Find one by id or name. A name means the one in use, or else the newest of that name in the trash."""
        if found := self.rows((self._table.c.id == key) | (self._table.c.name == key)):
            return min(reversed(found), key=lambda row: row.deleted_at is not None)
        hint = suggest(key[:255], (row.name for row in self.listed()), "Yours")
        raise NotFound(f"The {self._noun} {key[:255]!r} does not exist. {hint}")

    def own(self, key: str, *, even_trashed: bool = False) -> Any:
        if not self.is_mine(row := self.get(key)):
            raise PermissionDenied(f"Only {row.owner}, who owns the {self._noun} {row.name!r}, and admins may do that.")
        if row.deleted_at and not even_trashed:
            raise InvalidState(f"The {self._noun} {row.name!r} is in the trash. Restore it first.")
        return row

    def add(self, name: str, settings: dict[str, Any], owner: str | None, *, rename: bool) -> str:
        values = {"id": str(uuid4()), "settings": settings, "created_at": now(), "updated_at": now()}
        with self._store.writing():
            owner_id = self._owner_id(owner) if owner else self._who.id
            self._store.write(self._table.insert().values(name=self._free(name, rename), owner_id=owner_id, **values))
        return str(values["id"])

    def change(self, row: Any, name: str | None, owner: str | None, *, rename: bool, **values: Any) -> None:
        with self._store.writing():
            if name not in (None, row.name):
                values["name"] = self._free(str(name), rename)
            if owner and owner != row.owner:
                values["owner_id"] = self._owner_id(owner)
            self._store.write(self._table.update().filter_by(id=row.id).values(updated_at=now(), **values))

    def discard(self, row: Any, *, purge: bool) -> None:
        table = self._table
        with self._store.writing():
            self._store.write(table.update().filter_by(id=row.id).values(deleted_at=row.deleted_at or now()))
            is_purged = table.c.id == row.id if purge else sa.false()
            self._store.write(table.delete().where(is_purged | (table.c.deleted_at < now() - KEEP_TRASH)))

    def restore(self, key: str) -> str:
        with self._store.writing():
            if (row := self.own(key, even_trashed=True)).deleted_at:
                values = {"name": self._free(row.name, rename=True), "deleted_at": None, "updated_at": now()}
                self._store.write(self._table.update().filter_by(id=row.id).values(values))
        return str(row.id)

    def is_mine(self, row: Any) -> bool:
        return self._who.is_admin or row.owner_id in self._who.ids

    def _owner_id(self, owner: str) -> int:
        """It runs with its owner's privileges, so it cannot be pressed on someone else."""
        owner_id = int(named(self._store, owner).id)
        if not (self._who.is_admin or owner_id in self._who.ids):
            raise PermissionDenied(f"Only admins may make {owner} the owner. Name yourself or your group.", "owner")
        return owner_id

    def _free(self, name: str, rename: bool) -> str:
        like = self._table.c.name.startswith(name[:240], autoescape=True)
        taken = {row.name for row in self._store.rows(self._table.select().where(like).filter_by(deleted_at=None))}
        if name in taken and not rename:
            raise AlreadyExists(f"The {self._noun} {name!r} already exists. Choose another name.", "name")
        return next(each for each in chain([name], (f"{name[:240]} ({n})" for n in count(1))) if each not in taken)
