"""Whether anything runs this workspace's schedules, and how much waits to be run."""

import sqlalchemy as sa
from pydantic import Field

from limno.workspace import leases
from limno.workspace.monitor_rows import monitors
from limno.workspace.queue import State, refreshes
from limno.workspace.resource import Record, Resource, operation
from limno.workspace.store import Store, now

NONE_RUNNING = (
    "No server is running, so nothing will run by itself. Start `limno serve`, or run `limno run-due` from cron."
)
_LEASE_PREFIX = "scheduler of "


class Load(Record):
    schedulers: int = Field(description="Servers whose scheduler is running.")
    monitors: int = Field(description="Monitors in the workspace.")
    monitors_failing: int = Field(description="Monitors whose latest refresh failed.")
    refreshes_running: int = Field(description="Refreshes that are running.")
    refreshes_waiting: int = Field(description="Refreshes that wait for a worker.")
    refresh_wait_seconds: float = Field(description="How long the oldest of those has waited.")


class Scheduler(Resource):
    @operation
    def is_running(self) -> bool:
        return _count_schedulers(self.store) > 0


def lease_name() -> str:
    return _LEASE_PREFIX + leases.this_process()


def load(store: Store) -> Load:
    total, failing = store.row(sa.select(sa.func.count(), sa.func.count(monitors.c.failure)))
    tally = sa.select(sa.func.count(), sa.func.min(refreshes.c.queued_at))
    waiting, oldest = store.row(tally.where(refreshes.c.state == State.PENDING))
    return Load(
        schedulers=_count_schedulers(store),
        monitors=total,
        monitors_failing=failing,
        refreshes_running=store.row(tally.where(refreshes.c.state == State.RUNNING))[0],
        refreshes_waiting=waiting,
        refresh_wait_seconds=(now() - oldest).total_seconds() if oldest else 0,
    )


def _count_schedulers(store: Store) -> int:
    return sum(name.startswith(_LEASE_PREFIX) for name in leases.live(store))
