"""What a server proves before it joins others on one PostgreSQL database."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from urllib.parse import quote

import sqlalchemy as sa

from limno.errors import InvalidState
from limno.workspace import leases
from limno.workspace.locks import locked, locked_everywhere
from limno.workspace.store import Store, now

MOST_CLOCK_SKEW = 20  # seconds; two servers' together must stay under the shortest lease
_PREFIX = "server "


@contextmanager
def joined(store: Store, home: Path) -> Iterator[None]:
    """Each server holds a lock on a file in the home, which the next one must find there, and find locked."""
    with ExitStack() as stack:
        if not store.is_sqlite:
            _check_clock(store)
            ours, folder = _PREFIX + leases.this_process(), home / "servers"
            with locked_everywhere(store, home / "servers.lock"):
                others = [name for name in leases.live(store) if name.startswith(_PREFIX) and name != ours]
                for name in others:
                    _check_shared(store, _file(folder, name), name)
                for left_behind in set(folder.glob("*")) - {_file(folder, name) for name in others}:
                    left_behind.unlink()
                stack.enter_context(locked_everywhere(store, _file(folder, ours)))
                stack.enter_context(leases.held(store, ours))
        yield


def _check_shared(store: Store, file: Path, server: str) -> None:
    home = file.parents[1]
    if not file.exists():
        raise InvalidState(
            f"The {server} uses this database, but does not share {home} with this machine. Each would have metric "
            "tables of its own. Mount one folder on both, rather than a copy."
        )
    try:
        locked(file, wait=False).close()
    except BlockingIOError:
        return
    try:
        with locked_everywhere(store, file, wait=False):
            return  # the database has seen it go too
    except BlockingIOError:
        raise InvalidState(
            f"The {server} has locked a file in {home}, but the lock does not reach this machine. Mount the folder "
            "with locks that all machines share, as NFS version 4 has."
        ) from None


def _file(folder: Path, name: str) -> Path:
    return folder / quote(name.removeprefix(_PREFIX), safe="@")


def _check_clock(store: Store) -> None:
    """A server with a fast clock would take the others for dead, and repeat their work."""
    before, theirs, after = now(), store.row(sa.select(sa.func.clock_timestamp()))[0], now()
    if (skew := max(before - theirs, theirs - after).total_seconds()) > MOST_CLOCK_SKEW:
        raise InvalidState(f"This machine's clock is {skew:.0f} seconds off the database's. Set both right, with NTP.")
