import sqlalchemy as sa
from alembic.operations import Operations


def upgrade(op: Operations) -> None:
    op.create_table(
        "view_reads",
        sa.Column("view_id", sa.String, sa.ForeignKey("entries.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("table_name", sa.String, primary_key=True, index=True),
    )
    op.create_table(
        "query_reads",
        sa.Column("table_id", sa.String, sa.ForeignKey("entries.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("query_id", sa.String, primary_key=True),
        sa.Column("principal_id", sa.Integer, sa.ForeignKey("principals.id", ondelete="SET NULL")),
        sa.Column("read_at", sa.DateTime, nullable=False, index=True),
    )
