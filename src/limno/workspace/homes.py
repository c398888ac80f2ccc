"""A database and its home folder belong together: the folder holds the metric tables and what refreshes remember."""

from pathlib import Path
from uuid import uuid4

import sqlalchemy as sa

from limno.errors import InvalidState
from limno.workspace.entries import entries
from limno.workspace.store import Store, metadata
from limno.workspace.upgrade import upgrade

EMBEDDED = "workspace.db"
_MARK = "database-"  # with the home's id, names an empty file in a home whose database is elsewhere

homes = sa.Table(
    "home",
    metadata,
    sa.Column("id", sa.String, primary_key=True),
    sa.Column("path", sa.String, nullable=False),
)


def open_store(home: Path, url: str | None) -> Store:
    """Return the home's database, made or upgraded, unless the two do not belong together."""
    if not url and not (home / EMBEDDED).exists() and any(home.glob(f"{_MARK}*")):
        raise InvalidState(
            f"The database of {home} is kept elsewhere. Set `database` in its limno.toml, or LIMNO_DATABASE."
        )
    store = Store(url or sa.URL.create("sqlite", database=str(home / EMBEDDED)))
    try:
        upgrade(store, home)
        known = store.row(homes.select()) or _move_in(store, home, is_embedded=not url)
        is_same_place = known.path == str(home) or Path(known.path).resolve() == home.resolve()
        if url and not (is_same_place and (home / f"{_MARK}{known.id}").exists()):
            raise InvalidState(
                f"This database belongs with the home folder {known.path}, and {home} here is not that folder. Mount "
                "it at that path on every machine, or reach the workspace through a server with LIMNO_HOST."
            )
        if not is_same_place:
            _relocate(store, home)
    except BaseException:
        store.close()
        raise
    return store


def _move_in(store: Store, home: Path, *, is_embedded: bool) -> sa.Row[str, str]:
    is_copied = False
    with store.writing():
        if not store.row(homes.select()):
            if is_copied := not store.is_sqlite and (home / EMBEDDED).exists():
                from limno.workspace.copying import copy_workspace

                copy_workspace(open_store(home, None), store)
            else:
                store.write(homes.insert().values(id=uuid4().hex, path=str(home)))
            if not is_embedded:
                (home / f"{_MARK}{store.row(homes.select()).id}").touch()
        known: sa.Row[str, str] = store.row(homes.select())
    if is_copied:  # or a command that lacks the setting would carry on with the old database
        (home / "backups").mkdir(exist_ok=True)
        for file in home.glob(f"{EMBEDDED}*"):
            file.rename(home / "backups" / f"moved-{known.id[:8]}-{file.name}")
    return known


def _relocate(store: Store, home: Path) -> None:
    """A home that was moved, copied or restored uses the tables that came with it, never those at its old place."""
    with store.writing():
        old = f"{store.row(homes.select()).path}/"
        for column in (entries.c.location, entries.c.folder):
            moved = sa.literal(f"{home}/") + sa.func.substr(column, len(old) + 1)
            is_inside = sa.func.substr(column, 1, len(old)) == old
            store.write(entries.update().where(is_inside).values({column: moved, "updated_at": entries.c.updated_at}))
        store.write(homes.update().values(path=str(home)))
