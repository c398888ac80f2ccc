"""Bring a database up to this version's schema. One that is current costs two queries and no import of Alembic."""

import os
from importlib import import_module
from pathlib import Path

import sqlalchemy as sa

from limno.errors import InvalidState
from limno.workspace import migrations
from limno.workspace.locks import locked
from limno.workspace.store import Store, Time, metadata, now

applied_migrations = sa.Table(
    "applied_migrations",
    metadata,
    sa.Column("name", sa.String, primary_key=True),
    sa.Column("applied_at", Time, nullable=False),
)


def upgrade(store: Store, home: Path) -> None:
    """Apply the missing migrations in order of name, all or none. SQLite is first copied into `home/backups`."""
    known = {path.stem for path in Path(migrations.__file__).parent.glob("m*.py")}
    applied = _applied(store, known)
    if applied == known:
        return

    from alembic.migration import MigrationContext
    from alembic.operations import Operations

    if store.is_sqlite and applied:
        (home / "backups").mkdir(exist_ok=True)
        backup = home / "backups" / f"workspace-{now():%Y%m%dT%H%M%S%f}-{os.getpid()}.db"
        with store.engine.connect() as connection:
            connection.exec_driver_sql("VACUUM INTO ?", (str(backup),))
    elif store.is_sqlite:
        with locked(home / "upgrade.lock"):  # SQLite fails at once, without waiting, if two switch together
            store.rows(sa.text("PRAGMA journal_mode = WAL"))
    with store.writing() as connection:
        applied_migrations.create(connection, checkfirst=True)
        operations = Operations(MigrationContext.configure(connection))
        for name in sorted(known - _applied(store, known)):
            import_module(f"{migrations.__name__}.{name}").upgrade(operations)
            store.write(applied_migrations.insert().values(name=name, applied_at=now()))


def _applied(store: Store, known: set[str]) -> set[str]:
    with store.connection() as connection:
        if not sa.inspect(connection).has_table(applied_migrations.name):
            return set()
    applied = {row.name for row in store.rows(applied_migrations.select())}
    if applied - known:
        raise InvalidState(
            "This workspace was last opened by a newer Limno, and is left untouched. "
            "Run `pip install --upgrade limno`, or set LIMNO_HOME to another folder."
        )
    return applied
