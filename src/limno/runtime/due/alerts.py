"""SQL alerts whose schedule has fired. A firing stays due until its run is recorded, so a restart loses none."""

from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from datetime import timedelta
from typing import Any

import sqlalchemy as sa

from limno.spec.alerts import AlertSpec
from limno.spec.durations import parse_duration
from limno.workspace import firings
from limno.workspace.alert_rows import alerts
from limno.workspace.session import Workspace
from limno.workspace.store import Store, now

EVERY_SECONDS = 1.0
STAGE = 30
NOUN = "alert"

_AT_ONCE = 4


def run(workspace: Workspace) -> int:
    """While a slow query runs, the alerts that fall due meanwhile start beside it."""
    busy: dict[str, Future[bool]] = {}
    count, last_look = 0, now() + parse_duration(workspace.settings.sql_timeout)  # so that a single pass ends
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        while True:
            for row in _due(workspace.store) if now() < last_look else ():
                if row.id not in busy:
                    busy[row.id] = pool.submit(_run_if_ours, workspace, row)
            wait(busy.values(), EVERY_SECONDS)
            count += sum(busy.pop(key).result() for key in list(busy) if busy[key].done())
            if not busy:
                return count


def _due(store: Store) -> Sequence[Any]:
    def mark(row: Any) -> None:
        store.write(alerts.update().filter_by(id=row.id).values(due_at=now()))

    live = sa.select(alerts.c.id, alerts.c.updated_at, alerts.c.settings).filter_by(deleted_at=None)
    firings.claim(store, "alert", live, lambda row: AlertSpec.parse(row.settings).schedule, mark)
    return store.rows(sa.select(alerts.c.id, alerts.c.due_at).where(alerts.c.due_at <= now()).order_by(alerts.c.due_at))


def _run_if_ours(workspace: Workspace, row: Any) -> bool:
    from limno.workspace.alert_runs import run_alert

    given_up_at = now() + parse_duration(workspace.settings.sql_timeout) + timedelta(minutes=1)
    if is_ours := workspace.store.write(
        alerts.update().filter_by(id=row.id, due_at=row.due_at).values(due_at=given_up_at)
    ):
        run_alert(workspace, row.id)
    return bool(is_ours)
