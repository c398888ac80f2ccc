import sqlalchemy as sa
from alembic.operations import Operations


def upgrade(op: Operations) -> None:
    def endpoint_key() -> sa.Column[str]:
        return sa.Column("endpoint_id", sa.String, sa.ForeignKey("endpoints.id", ondelete="CASCADE"), primary_key=True)

    op.create_table(
        "endpoints",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("name", sa.String, nullable=False, unique=True),
        sa.Column("owner_id", sa.Integer, sa.ForeignKey("principals.id"), nullable=False),
        sa.Column("settings", sa.JSON, nullable=False),
        sa.Column("version", sa.Integer, nullable=False),
        sa.Column("table_id", sa.String, sa.ForeignKey("entries.id")),
        sa.Column("checks", sa.JSON, nullable=False),
        sa.Column("failure", sa.String),
        sa.Column("failing_since", sa.DateTime),
        sa.Column("created_at", sa.DateTime, nullable=False),
        sa.Column("updated_at", sa.DateTime, nullable=False),
    )
    op.create_table(
        "endpoint_grants",
        endpoint_key(),
        sa.Column("principal_id", sa.Integer, sa.ForeignKey("principals.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("level", sa.String, nullable=False),
    )
    op.create_table(
        "endpoint_traffic",
        endpoint_key(),
        sa.Column("span", sa.Integer, primary_key=True),
        sa.Column("start", sa.DateTime, primary_key=True),
        sa.Column("model", sa.String, primary_key=True),
        sa.Column("tally", sa.JSON, nullable=False),
    )
    op.create_table(
        "unpackings",
        sa.Column("table_id", sa.String, sa.ForeignKey("entries.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("unpacked_id", sa.String, sa.ForeignKey("entries.id", ondelete="CASCADE"), nullable=False),
        sa.Column("malformed_id", sa.String, sa.ForeignKey("entries.id", ondelete="CASCADE"), nullable=False),
        sa.Column("owner_id", sa.Integer, sa.ForeignKey("principals.id"), nullable=False),
        sa.Column("types", sa.JSON, nullable=False),
        sa.Column("prediction", sa.String),
        sa.Column("monitor", sa.JSON),
        sa.Column("is_paused", sa.Boolean, nullable=False),
        sa.Column("mark", sa.JSON),
        sa.Column("predictions", sa.BigInteger, nullable=False),
        sa.Column("malformed", sa.BigInteger, nullable=False),
        sa.Column("unpacked_at", sa.DateTime),
        sa.Column("failure", sa.String),
        sa.Column("failing_since", sa.DateTime),
    )
