"""Starting the process that empties the queue when there is no server."""

import subprocess
import sys
import threading
from pathlib import Path

from limno.workspace.locks import locked


def start_worker(home: Path, most: int) -> None:
    """Start a process that outlives this one, unless `most` are at work. Each holds a lock that is its place."""
    for place in range(most):
        try:
            lock = locked(home / "workers" / f"{place}.lock", wait=False)
        except BlockingIOError:
            continue
        with lock, (home / "workers" / f"{place}.log").open("ab") as log:
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", "limno.runtime.drain", str(home), str(lock.fileno())],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[lock.fileno()],
                start_new_session=True,
            )
        threading.Thread(target=process.wait, daemon=True).start()  # a zombie would pass for a live runner
        return
