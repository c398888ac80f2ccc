import sqlalchemy as sa
from alembic.operations import Operations


def upgrade(op: Operations) -> None:
    op.add_column("refreshes", sa.Column("memory", sa.String))
    op.add_column("refreshes", sa.Column("executor", sa.String))
