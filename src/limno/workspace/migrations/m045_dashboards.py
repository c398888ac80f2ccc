import sqlalchemy as sa
from alembic.operations import Operations


def upgrade(op: Operations) -> None:
    op.create_table(
        "dashboards",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column(
            "profile_table_id", sa.String, sa.ForeignKey("entries.id", ondelete="CASCADE"), nullable=False, index=True
        ),
        sa.Column(
            "drift_table_id", sa.String, sa.ForeignKey("entries.id", ondelete="CASCADE"), nullable=False, index=True
        ),
        sa.Column("folder", sa.String, nullable=False),
        sa.Column("profile", sa.JSON, nullable=False),
        sa.Column("layout", sa.JSON, nullable=False),
        sa.Column("created_at", sa.DateTime, nullable=False),
    )
    op.create_table(
        "dashboard_shares",
        sa.Column("dashboard_id", sa.String, sa.ForeignKey("dashboards.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("principal_id", sa.Integer, sa.ForeignKey("principals.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("can_edit", sa.Boolean, nullable=False),
    )
