from datetime import UTC, datetime

import sqlalchemy as sa
from alembic.operations import Operations

_NAME = sa.String().with_variant(sa.String(collation="C"), "postgresql")  # sorts as in SQLite and Python


def upgrade(op: Operations) -> None:
    principals = op.create_table(
        "principals",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("name", _NAME, nullable=False, unique=True),
        sa.Column("is_group", sa.Boolean, nullable=False),
        sa.Column("email", sa.String),
        sa.Column("created_at", sa.DateTime, nullable=False),
        sqlite_autoincrement=True,
    )
    memberships = op.create_table(
        "memberships",
        sa.Column("user_id", sa.Integer, sa.ForeignKey("principals.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("group_id", sa.Integer, sa.ForeignKey("principals.id", ondelete="CASCADE"), primary_key=True),
    )
    now = datetime.now(UTC).replace(tzinfo=None)
    for name, is_group in (("admins", True), ("users", True), ("admin", False)):  # these take the ids 1, 2 and 3
        op.execute(principals.insert().values(name=name, is_group=is_group, created_at=now))
    op.execute(memberships.insert().values(user_id=3, group_id=1))
