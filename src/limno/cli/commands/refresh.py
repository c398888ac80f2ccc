"""`limno refresh`."""

from functools import partial
from typing import Annotated

import typer

from limno.cli.output import Format, FormatOption
from limno.cli.workspace import Tables, connect, monitored

app = typer.Typer()


@app.command()
def refresh(
    table: Tables,
    full: Annotated[bool, typer.Option("--full", help="Recompute every window, changed or not.")] = False,
    purge: Annotated[
        bool, typer.Option("--purge", help="Also delete the metrics of expired windows and past snapshots.")
    ] = False,
    form: FormatOption = Format.TABLE,
) -> None:
    """Bring a monitor's metric tables up to date.

    This waits, and needs no server. Ctrl-C cancels the refresh.
    """
    from limno.cli.waiting import see_through

    lake = connect()
    see_through(lake, table, monitored(lake, table), partial(lake.refreshes.start, full=full, purge=purge), form)
