"""The email that a monitor's `notify` addresses get when a refresh fails or times out."""

import sqlalchemy as sa

from limno.spec.messages import Message
from limno.spec.words import utc_minute
from limno.workspace import monitor_rows, outbox
from limno.workspace.monitor_rows import monitors
from limno.workspace.principals import Principal, load, principals
from limno.workspace.store import Store

_OUTSIDER = Principal(0, "outsider", frozenset())


def post_failure(store: Store, table_id: str, refresh_id: int) -> None:
    """Each address is told as much of the cause as its user would be shown, since any manager can add one."""
    (monitor,) = monitor_rows.where(store, monitors.c.table_id == table_id)
    last_success = utc_minute(monitor.refreshed_at) if monitor.refreshed_at else "never"
    for address in monitor.settings.notify:
        user = store.row(sa.select(principals.c.id).where(sa.func.lower(principals.c.email) == address.lower()))
        message = Message(
            key=f"refresh-{table_id}",
            event="error",
            title=f"The refresh of {monitor.table} failed",
            text=str(monitor.failure_for(load(store, user.id) if user else _OUTSIDER, monitor.failure)),
            facts={"Refresh": str(refresh_id), "Last success": last_success, "Owner": monitor.owner},
            link=f"/tables/{monitor.table}",
            source=monitor.table,
        )
        outbox.post(store, [address], message)
