import sqlalchemy as sa
from alembic.operations import Operations


def upgrade(op: Operations) -> None:
    op.create_table(
        "home",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("path", sa.String, nullable=False),
    )
    if op.get_bind().dialect.name == "postgresql":  # names sort by code point, as in SQLite and Python
        for table, column in (("entries", "full_name"), ("principals", "name")):
            op.execute(f'ALTER TABLE {table} ALTER COLUMN {column} TYPE varchar COLLATE "C"')
