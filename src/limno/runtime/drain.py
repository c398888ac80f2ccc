"""The background process that runs refreshes until none is waiting. `workspace.background` starts it."""

import os
import sys
import time
from pathlib import Path

from limno.runtime.runner import Runner
from limno.workspace import queue
from limno.workspace.background import start_worker
from limno.workspace.sending import send_waiting
from limno.workspace.session import Workspace

_POLL_SECONDS = 0.2


def drain(home: Path, lock: int) -> None:
    workspace = Workspace(home)
    with Runner(workspace) as runner:
        while queue.has_waiting(workspace.store) and home.exists():
            if not runner.run_next():
                time.sleep(_POLL_SECONDS)
    os.close(lock)
    if queue.has_waiting(workspace.store):  # queued just now, by someone who saw this process still in its place
        start_worker(home, workspace.settings.workers)
    if home.exists():
        send_waiting(workspace)


if __name__ == "__main__" and Path(sys.argv[1]).exists():
    drain(Path(sys.argv[1]), int(sys.argv[2]))
