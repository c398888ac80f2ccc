"""Carrying a workspace over from SQLite to PostgreSQL."""

from contextlib import closing

import sqlalchemy as sa

from limno.errors import InvalidState
from limno.workspace import leases
from limno.workspace.queue import refreshes
from limno.workspace.store import Store

_ROWS_AT_ONCE = 1000


def copy_workspace(source: Store, target: Store) -> None:
    """Replace the rows of a new database, all or none, and close the source. Both have the same migrations."""
    with closing(source), source.writing() as old, target.writing() as new:
        running = source.rows(refreshes.select().where(refreshes.c.runner.is_not(None)))
        if leases.live(source) or not all(leases.is_dead(row.runner, row.heard_at) for row in running):
            raise InvalidState("This workspace is in use, so it cannot move to PostgreSQL yet. Stop its server first.")
        (shapes := sa.MetaData()).reflect(new, only=sa.inspect(old).get_table_names())
        for table in reversed(shapes.sorted_tables):
            new.execute(table.delete())
        for table in shapes.sorted_tables:
            for column in table.columns:
                if isinstance(column.type, sa.DateTime | sa.JSON):
                    is_json = isinstance(column.type, sa.JSON)
                    column.type = sa.JSON(none_as_null=bool(column.nullable)) if is_json else sa.DateTime()
            # In the order of writing, so that a row comes after any that it refers to.
            for rows in old.execute(table.select().order_by(sa.text("rowid"))).mappings().partitions(_ROWS_AT_ONCE):
                new.execute(table.insert(), [dict(row) for row in rows])
            if (counted := table.autoincrement_column) is not None:
                sequence = sa.func.pg_get_serial_sequence(table.name, counted.name)
                new.execute(sa.select(sa.func.setval(sequence, sa.func.max(counted))))
