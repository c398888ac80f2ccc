"""Locks between the processes of one machine, which the system releases when their holder dies."""

import fcntl
from pathlib import Path
from typing import BinaryIO


def locked(path: Path, *, wait: bool = True) -> BinaryIO:
    """Return an open file that holds the lock until closed. Without `wait`, raise BlockingIOError if it is taken."""
    path.parent.mkdir(parents=True, exist_ok=True)
    file = path.open("ab")
    try:
        fcntl.flock(file, fcntl.LOCK_EX if wait else fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BaseException:
        file.close()
        raise
    return file
