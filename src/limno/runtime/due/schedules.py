"""Refreshes on a monitor's schedule."""

from typing import Any

import sqlalchemy as sa

from limno.spec.schedule import Schedule
from limno.workspace import firings, queue
from limno.workspace.monitor_rows import monitors
from limno.workspace.queue import Trigger
from limno.workspace.session import Workspace

EVERY_SECONDS = 1
STAGE = 10
NOUN = "schedule"


def run(workspace: Workspace) -> int:
    store = workspace.store
    subjects = sa.select(monitors.c.table_id.label("id"), monitors.c.updated_at, monitors.c.settings)
    due = firings.claim(store, "monitor", subjects, _schedule, lambda row: queue.add(store, row.id, Trigger.SCHEDULE))
    return len(due)


def _schedule(monitor: Any) -> Schedule | None:
    return Schedule.parse(stored) if (stored := monitor.settings.get("schedule")) else None
