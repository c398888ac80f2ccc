"""Running the refreshes that wait, in the foreground, where there is no server."""

from collections.abc import Iterator
from contextlib import suppress

from limno.errors import NotFound
from limno.runtime.runner import Runner
from limno.workspace import queue
from limno.workspace.queue import State, refreshes
from limno.workspace.refreshes import Refresh
from limno.workspace.session import Session


def run_waiting(lake: Session) -> Iterator[Refresh]:
    """Give each refresh that is waiting now as it ends, unless another process takes it or holds its monitor."""
    store = lake.workspace.store
    queue.recover(store)
    with Runner(lake.workspace) as runner:
        for row in store.rows(refreshes.select().filter_by(state=State.PENDING).order_by(refreshes.c.id)):
            with suppress(NotFound):  # its monitor was deleted meanwhile
                while runner.run_next(row.table_id):
                    if (refresh := lake.refreshes.get(row.table_id, row.id)).is_finished:
                        yield refresh
                        break
