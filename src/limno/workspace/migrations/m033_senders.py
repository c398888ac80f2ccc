import sqlalchemy as sa
from alembic.operations import Operations


def upgrade(op: Operations) -> None:
    op.add_column("outbox_lanes", sa.Column("sender", sa.String))
