"""Locks between processes, which are released when their holder dies."""

import fcntl
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO

from limno.workspace import postgres
from limno.workspace.store import Store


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


@contextmanager
def locked_everywhere(store: Store, path: Path, *, wait: bool = True) -> Iterator[None]:
    """Lock a file in the home for all machines. Some network file systems lock for one only, so PostgreSQL does too.

    Never call this within `store.writing`.
    """
    with ExitStack() as stack:
        stack.enter_context(locked(path, wait=wait))
        if not store.is_sqlite:
            stack.enter_context(postgres.locked(stack.enter_context(store.connection()), path.name, wait=wait))
        yield
