"""Seeing a refresh through: this process runs it if it can, and otherwise follows whoever does."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress

from limno.cli.output import Format, say, show
from limno.cli.progress import progress_bar
from limno.cli.sending import send_outbox
from limno.cli.workspace import Batch
from limno.errors import InvalidState
from limno.runtime.runner import Runner
from limno.workspace.queue import State
from limno.workspace.refreshes import Refresh
from limno.workspace.session import Lake, Session

_POLL_SECONDS = 0.05


def see_through(lake: Lake, pattern: str, tables: Sequence[str], start: Callable[[str], Refresh], form: Format) -> None:
    """Start and wait for a refresh of each table in turn, and print how they ended."""
    batch = Batch(pattern)
    with _own_runner(lake) as runner:
        ended = batch.each(tables, lambda table: _wait(lake, runner, start(table)))
    if form is not Format.TABLE:
        show(ended, form)
    send_outbox(lake)
    batch.has_failed |= any(refresh.state is not State.SUCCESS for refresh in ended)
    batch.finish()


@contextmanager
def _own_runner(lake: Lake) -> Iterator[Runner | None]:
    if not isinstance(lake, Session):
        yield None
        return
    lake.workspace.wake_workers = lambda: None
    with Runner(lake.workspace) as runner:
        runner.start()
        yield runner


def _wait(lake: Lake, runner: Runner | None, refresh: Refresh) -> Refresh:
    try:
        with progress_bar() as progress:
            while not refresh.is_finished:
                if not (runner and runner.run_next(refresh.table_id, progress)):
                    progress(refresh.step or "Waiting for its turn", refresh.progress)
                    time.sleep(_POLL_SECONDS)
                refresh = lake.refreshes.get(refresh.table_id, refresh.id)
    except KeyboardInterrupt:
        with suppress(InvalidState):
            lake.refreshes.cancel(refresh.table_id, refresh.id)
            say(f"{refresh.table}: cancelled. The next refresh completes the work.")
        raise
    say(f"{'' if refresh.state is State.SUCCESS else 'Error: '}{refresh.table}: {refresh.message}")
    return refresh
