"""`limno grant`."""

import typer

from limno.cli.output import say
from limno.cli.workspace import Holder, Privileges, Securable, connect

app = typer.Typer()


@app.command()
def grant(privileges: Privileges, on: Securable, to: Holder) -> None:
    """Grant privileges on a catalog, schema or table.

    Example: limno grant USE_SCHEMA,SELECT main.sales analysts
    """
    connect().grants.grant(tuple(privileges.split(",")), on, to)
    say(f"Granted {privileges.upper()} on {on} to {to}.")
