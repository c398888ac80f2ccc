"""`limno run-due`."""

from functools import partial

import typer

from limno.cli.output import say
from limno.cli.workspace import Batch, connect
from limno.spec.words import counted

app = typer.Typer()


@app.command()
def run_due() -> None:
    """Do the refreshes, health scans and alerts that are due, once.

    This is for cron, where there is no server. It is silent if nothing is due, and exits with 1 on a failure.
    """
    from limno.cli.sending import send_outbox
    from limno.runtime import due
    from limno.runtime.single_pass import run_waiting
    from limno.workspace.queue import State
    from limno.workspace.session import Session

    lake, batch = connect(), Batch()
    if not isinstance(lake, Session):
        lake.users.me()
        say("The server at LIMNO_HOST runs what is due by itself.")
        return
    lake.workspace.wake_workers = lambda: None
    for kind in due.kinds():
        if count := sum(batch.attempt(kind.NOUN, partial(kind.run, lake.workspace))):
            say(f"Due: {counted(count, kind.NOUN)}.")
        for refresh in run_waiting(lake):
            batch.has_failed |= refresh.state is State.FAILED
            say(f"{'Error: ' if refresh.state is State.FAILED else ''}{refresh.table}: {refresh.message}")
    send_outbox(lake)
    batch.finish()
