"""Dashboards as stored. One belongs with a pair of metric tables, and so outlives the monitor that writes them."""

import posixpath
import re

import sqlalchemy as sa

from limno.errors import PermissionDenied
from limno.spec.dashboards import Layout
from limno.workspace import entries as stored
from limno.workspace import monitor_rows
from limno.workspace.access import Privilege
from limno.workspace.entries import Entry
from limno.workspace.monitor_rows import Monitor
from limno.workspace.session import Session
from limno.workspace.store import Time, metadata, now

dashboards = sa.Table(
    "dashboards",
    metadata,
    sa.Column("id", sa.String, primary_key=True),
    sa.Column(
        "profile_table_id", sa.String, sa.ForeignKey("entries.id", ondelete="CASCADE"), nullable=False, index=True
    ),
    sa.Column("drift_table_id", sa.String, sa.ForeignKey("entries.id", ondelete="CASCADE"), nullable=False, index=True),
    sa.Column("folder", sa.String, nullable=False),
    sa.Column("profile", sa.JSON, nullable=False),  # the monitor's last ProfileSpec
    sa.Column("layout", sa.JSON, nullable=False),
    sa.Column("created_at", Time, nullable=False),
)
shares = sa.Table(
    "dashboard_shares",
    metadata,
    sa.Column("dashboard_id", sa.String, sa.ForeignKey("dashboards.id", ondelete="CASCADE"), primary_key=True),
    sa.Column("principal_id", sa.Integer, sa.ForeignKey("principals.id", ondelete="CASCADE"), primary_key=True),
    sa.Column("can_edit", sa.Boolean, nullable=False),
)


def id_of(monitor: Monitor) -> str:
    return monitor.profile_table_id.replace("-", "")


def is_for_everyone(folder: str) -> bool:
    return bool(re.match("(/Workspace)?/Shared/", folder))


def keep_up(lake: Session, table: Entry) -> None:
    """Make or update the dashboard of a monitor that this principal has just saved, in the same transaction."""
    store = lake.workspace.store
    monitor = monitor_rows.of_table(store, table)
    old = store.row(dashboards.select().filter_by(id=id_of(monitor)))
    if not old and monitor.settings.skip_builtin_dashboard:
        return
    folder = posixpath.normpath(f"/{monitor.assets_dir.strip('/')}/{monitor.table}").replace("//", "/")
    if is_for_everyone(folder) and not (old and is_for_everyone(old.folder)):
        tables = [stored.with_id(store, own) for own in (monitor.profile_table_id, monitor.drift_table_id)]
        if not all(lake.access().allows(own, Privilege.MANAGE) for own in tables):
            raise PermissionDenied(
                f"Everyone can see a dashboard under /Shared, so putting one there takes MANAGE on its metric tables. "
                f"Ask their owner, {tables[0].owner}, or choose another folder.",
                "assets_dir",
            )
    values = {
        "drift_table_id": monitor.drift_table_id,
        "folder": folder,
        "profile": monitor.settings.profile.model_dump(mode="json"),
    }
    if old:
        store.write(dashboards.update().filter_by(id=old.id).values(values))
    else:
        new = {"id": id_of(monitor), "profile_table_id": monitor.profile_table_id, "created_at": now()}
        store.write(dashboards.insert().values(values | new | {"layout": Layout().model_dump(mode="json")}))
