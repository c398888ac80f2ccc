"""`limno serve`."""

import signal
import sys
from contextlib import suppress
from typing import Annotated

import typer

from limno.cli.output import say

app = typer.Typer()


@app.command()
def serve(
    host: Annotated[str, typer.Option(metavar="ADDRESS", help="Where to listen. 0.0.0.0 is everywhere.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="NUMBER", help="0 picks a free one.")] = 8765,
) -> None:
    """Run the API, the web pages, the scheduler and the refresh workers.

    Every request needs a token: see `limno token create`. Ctrl-C stops the server, and loses nothing.
    """
    from limno.api import serving
    from limno.spec.fields import THIS_MACHINE
    from limno.workspace.logins import new_link
    from limno.workspace.session import Workspace

    def announce(address: str) -> None:
        say(f"Limno is serving {workspace.home} at {address}")
        if sys.stderr.isatty():  # the link is a secret, which a log must not keep
            link = address.replace("0.0.0.0", "127.0.0.1") + new_link(workspace.store)
            say(f"Sign in as the admin, once, within an hour: {link}")
        say("Get a token with `limno token create`.")
        if host not in THIS_MACHINE:
            say("Other machines can reach this port, and it is plain HTTP. Put a proxy with TLS in front of it.")

    workspace = Workspace()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        serving.serve(workspace, host, port, announce)
