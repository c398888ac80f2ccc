"""The way in from Python and the command line."""

import os
from functools import partial
from pathlib import Path

from limno.spec.settings import Settings, default_home, read_settings
from limno.workspace.background import start_worker
from limno.workspace.session import Lake, Workspace


def connect(host: str | None = None, token: str | None = None, *, home: str | os.PathLike[str] | None = None) -> Lake:
    """Return the workspace on the server at `host` or LIMNO_HOST, or else the local one, acting as its first admin.

    Locally, refreshes run in a background process that outlives the caller.
    """
    folder = Path(home).expanduser().absolute() if home else default_home()
    settings = read_settings(Settings, folder)
    if host := host or (None if home else settings.host):
        from limno.wire.client import RemoteLake

        return RemoteLake(host, token or settings.token)
    workspace = Workspace(folder)
    workspace.wake_workers = partial(start_worker, folder, settings.workers)
    return workspace.sign_in(token) if token else workspace.as_admin()
