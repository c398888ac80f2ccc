"""Endpoints as stored, and who may do what with one."""

from datetime import datetime
from typing import Any

import sqlalchemy as sa

from limno.errors import NotFound, PermissionDenied
from limno.spec.endpoints import Level
from limno.workspace.principals import Principal
from limno.workspace.resource import Record
from limno.workspace.store import Store, Time, metadata, now


def endpoint_key() -> sa.Column[str]:
    return sa.Column("endpoint_id", sa.String, sa.ForeignKey("endpoints.id", ondelete="CASCADE"), primary_key=True)


endpoints = sa.Table(
    "endpoints",
    metadata,
    sa.Column("id", sa.String, primary_key=True),
    sa.Column("name", sa.String, nullable=False, unique=True),
    sa.Column("owner_id", sa.Integer, sa.ForeignKey("principals.id"), nullable=False),
    sa.Column("settings", sa.JSON, nullable=False),
    sa.Column("version", sa.Integer, nullable=False),
    sa.Column("table_id", sa.String, sa.ForeignKey("entries.id")),  # its payload table
    sa.Column("checks", sa.JSON, nullable=False),  # the latest `Check` of each model's server
    sa.Column("failure", sa.String),  # why the payload table cannot be written
    sa.Column("failing_since", Time),
    sa.Column("created_at", Time, nullable=False),
    sa.Column("updated_at", Time, nullable=False),
)
endpoint_grants = sa.Table(
    "endpoint_grants",
    metadata,
    endpoint_key(),
    sa.Column("principal_id", sa.Integer, sa.ForeignKey("principals.id", ondelete="CASCADE"), primary_key=True),
    sa.Column("level", sa.String, nullable=False),
)


class Check(Record):
    """What a model server last said of itself. Figures that it does not report are None."""

    at: datetime
    down_since: datetime | None = None
    cpu_seconds: float | None = None
    cpu_percent: float | None = None
    memory_percent: float | None = None
    memory_bytes: float | None = None


def subject_of(name: str) -> str:
    """Return what incidents call an endpoint, which no table can be called."""
    return f"endpoint {name}"


def level_on(store: Store, principal: Principal, row: Any) -> Level | None:
    if principal.is_admin or row.owner_id in principal.ids:
        return Level.CAN_MANAGE
    granted = endpoint_grants.select().filter_by(endpoint_id=row.id)
    held = {grant.level for grant in store.rows(granted.where(endpoint_grants.c.principal_id.in_(principal.ids)))}
    return next((level for level in reversed(Level) if level in held), None)


def permitted(store: Store, principal: Principal, name: str, needed: Level) -> Any:
    """Return an endpoint's row. To those who may not view it, it does not exist."""
    row = store.row(endpoints.select().filter_by(name=name.lower())) if name.isprintable() else None
    if not row or not (held := level_on(store, principal, row)):
        raise NotFound(f"Endpoint {name[:100]!r} does not exist, or is not shared with you. See `limno endpoint list`.")
    if not held.includes(needed):
        raise PermissionDenied(
            f"User {principal.name} does not have {needed} on the endpoint '{row.name}'. Its manager can grant that."
        )
    return row


def note_failure(store: Store, table: sa.Table, table_id: str, failure: str | None) -> None:
    """Keep why work on a payload table fails, and since when. None says that it works."""
    since = sa.func.coalesce(table.c.failing_since, sa.literal(now(), Time)) if failure else None
    changing = table.update().filter_by(table_id=table_id).where(table.c.failure.is_distinct_from(failure))
    store.write(changing.values(failure=failure, failing_since=since))
