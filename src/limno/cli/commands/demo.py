"""`limno demo`."""

import os
import signal
import sys
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Annotated

import typer

from limno.cli.output import say
from limno.errors import InvalidInput

app = typer.Typer()


@app.command()
def demo(
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="NUMBER", help="By default any free one.")] = 0,
    opens: Annotated[bool, typer.Option("--open/--no-open", help="Open a browser, where there is a screen.")] = True,
    keep: Annotated[Path | None, typer.Option(metavar="DIR", help="Build it in this new folder, and keep it.")] = None,
    build_only: Annotated[bool, typer.Option("--build-only", help="Print its incidents and exit.")] = False,
) -> None:
    """Make a small lakehouse with a few faults in it, monitor it, and open the web UI.

    It has a workspace of its own, which is removed when you stop it with Ctrl-C. Yours is never touched.
    """
    from tempfile import TemporaryDirectory

    if keep and keep.exists() and any(keep.iterdir()):
        raise InvalidInput(f"{keep} is not empty. Name a new folder, or serve this one: LIMNO_HOME={keep} limno serve")
    for name in [name for name in os.environ if name.startswith("LIMNO_") and name != "LIMNO_DEBUG"]:
        del os.environ[name]  # they could name the user's own database or mail server
    with ExitStack() as stack:
        stack.callback(signal.signal, signal.SIGTERM, signal.signal(signal.SIGTERM, signal.default_int_handler))
        home = keep or Path(stack.enter_context(TemporaryDirectory(prefix="limno-demo-", ignore_cleanup_errors=True)))
        _run(home.absolute(), None if build_only else port, opens)


def _run(home: Path, port: int | None, opens: bool) -> None:
    from limno.cli.demo.monitoring import build
    from limno.cli.demo.serving import demo_endpoint
    from limno.cli.progress import progress_bar
    from limno.workspace.logins import new_link
    from limno.workspace.session import Workspace

    def announce(address: str) -> None:
        start_calling(address)
        say(f"\nThe demo is at {address}{new_link(workspace.store)}")
        say(f"That link signs you in once. To try commands on the demo, set LIMNO_HOME={home}\nCtrl-C stops it.")
        if opens:
            _open_browser(address + new_link(workspace.store))

    workspace = Workspace(home)
    with progress_bar() as progress:
        build(workspace, progress)
    with demo_endpoint(workspace.as_admin()) as start_calling:
        for incident in workspace.as_admin().incidents.list():
            print(f"{incident.title}\n    {incident.summary}", flush=True)
        if port is not None:
            from limno.api.serving import serve

            with suppress(KeyboardInterrupt):
                serve(workspace, "127.0.0.1", port, announce)


def _open_browser(address: str) -> None:
    """With no screen, `webbrowser` would take over the terminal with a text browser."""
    import threading
    import webbrowser

    if sys.platform != "linux" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER"))):
        threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
