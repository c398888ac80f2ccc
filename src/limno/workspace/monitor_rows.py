"""Monitors as stored. Nothing here checks privileges."""

from datetime import datetime

import sqlalchemy as sa

from limno.errors import NotFound
from limno.spec.monitor import MonitorSpec
from limno.spec.names import parent_of
from limno.workspace.entries import Entry, entries
from limno.workspace.principals import Principal, principals
from limno.workspace.resource import Record
from limno.workspace.store import Store, Time, metadata

monitors = sa.Table(
    "monitors",
    metadata,
    sa.Column("table_id", sa.String, sa.ForeignKey("entries.id", ondelete="CASCADE"), primary_key=True),
    sa.Column("owner_id", sa.Integer, sa.ForeignKey("principals.id"), nullable=False),
    sa.Column("settings", sa.JSON, nullable=False),
    sa.Column("version", sa.Integer, nullable=False),
    sa.Column("profile_table_id", sa.String, sa.ForeignKey("entries.id"), nullable=False, index=True),
    sa.Column("drift_table_id", sa.String, sa.ForeignKey("entries.id"), nullable=False, index=True),
    sa.Column("created_at", Time, nullable=False),
    sa.Column("updated_at", Time, nullable=False),
    sa.Column("refreshed_at", Time),
    sa.Column("source_version", sa.BigInteger),
    sa.Column("failure", sa.String),
)


class Monitor(Record):
    """`settings` are as they were given. The fields beside them have their defaults filled in."""

    table: str
    table_id: str
    is_view: bool
    owner: str
    owner_id: int
    settings: MonitorSpec
    version: int  # 0 at first, and one more whenever a change of settings changes the metric rows
    output_schema: str
    output_schema_id: str
    profile_table: str
    profile_table_id: str
    drift_table: str
    drift_table_id: str
    assets_dir: str
    dashboard_id: str | None
    created_at: datetime
    updated_at: datetime
    refreshed_at: datetime | None  # when the last successful refresh ended
    source_version: int | None  # the Delta version that it read
    failure: str | None  # why the latest refresh failed, until one succeeds

    def failure_for(self, reader: Principal, failure: str | None) -> str | None:
        """A failure may quote the baseline, the labels or what is under a view, which readers need not see."""
        reads_more = self.is_view or self.settings.baseline or self.settings.labels
        if not (failure and reads_more) or reader.is_admin or self.owner_id in reader.ids:
            return failure
        return f"The refresh failed. The monitor's owner, {self.owner}, and admins can see why."


def default_assets_dir(owner: str) -> str:
    return f"/Users/{owner}/databricks_lakehouse_monitoring"


def _named(column: sa.Column[str], label: str, field: str = "full_name") -> sa.Label[str]:
    entry = entries.alias()
    return sa.select(entry.c[field]).where(entry.c.id == column).scalar_subquery().label(label)


_WITH_NAMES = (
    sa.select(
        monitors,
        entries.c.full_name.label("table"),
        entries.c.definition.is_not(None).label("is_view"),
        principals.c.name.label("owner"),
        _named(monitors.c.profile_table_id, "profile_table"),
        _named(monitors.c.profile_table_id, "output_schema_id", "schema_id"),
        _named(monitors.c.drift_table_id, "drift_table"),
    )
    .join(entries, entries.c.id == monitors.c.table_id)
    .join(principals, principals.c.id == monitors.c.owner_id)
    .order_by(entries.c.full_name)
)


def where(store: Store, *conditions: sa.ColumnElement[bool]) -> list[Monitor]:
    """Return the monitors that meet conditions on `monitors` or on their tables' `entries`."""
    found = []
    for row in store.rows(_WITH_NAMES.where(*conditions)):
        settings = MonitorSpec.parse(row.settings)
        # The same for every monitor that writes these tables, so that a dashboard outlives its monitor.
        dashboard_id = None if settings.skip_builtin_dashboard else row.profile_table_id.replace("-", "")
        filled = {
            "settings": settings,
            "output_schema": parent_of(row.profile_table),
            "assets_dir": settings.assets_dir or default_assets_dir(row.owner),
            "dashboard_id": settings.dashboard_id or dashboard_id,
        }
        found.append(Monitor.model_validate({**row._mapping, **filled}))
    return found


def of_table(store: Store, table: Entry) -> Monitor:
    if found := where(store, monitors.c.table_id == table.id):
        return found[0]
    # Scripts written for Databricks look for each of these phrases.
    raise NotFound(
        f"Cannot find Monitor for the table '{table.full_name}': it does not exist (not found). "
        "Create one with `limno monitor create`."
    )
