"""`limno revoke`."""

import typer

from limno.cli.output import say
from limno.cli.workspace import Holder, Privileges, Securable, connect

app = typer.Typer()


@app.command()
def revoke(privileges: Privileges, on: Securable, principal: Holder) -> None:
    """Take back privileges that were granted."""
    grants = connect().grants
    grants.revoke(tuple(privileges.split(",")), on, principal)
    say(f"Revoked {privileges.upper()} on {on} from {principal}.")
    if left := grants.list(on, principal=principal, inherited=True):
        say(f"Still held: {', '.join(f'{grant.privilege} on {grant.on} (as {grant.principal})' for grant in left)}.")
