"""Names that one process holds at a time, on any machine, for as long as it keeps saying that it is alive."""

import os
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from functools import cache
from pathlib import Path

import sqlalchemy as sa

from limno.errors import LimnoError
from limno.workspace.store import Store, Time, metadata, now

LEASE = timedelta(seconds=120)  # a process that is silent for this long is taken for dead
_RENEW_SECONDS = 20

leases = sa.Table(
    "leases",
    metadata,
    sa.Column("name", sa.String, primary_key=True),
    sa.Column("holder", sa.String, nullable=False),
    sa.Column("heard_at", Time, nullable=False),
)


@cache
def _this_machine() -> str:
    """Name the place within which process ids mean something: two machines or containers may share a host name."""
    with suppress(OSError):
        boot = Path("/proc/sys/kernel/random/boot_id").read_text()[:8]
        return f"{socket.gethostname()}/{boot}-{Path('/proc/self/ns/pid').stat().st_ino}"
    return socket.gethostname()


def this_process() -> str:
    return f"{os.getpid()}@{_this_machine()}"


def is_dead(holder: str, heard_at: datetime) -> bool:
    process, _, host = holder.partition("@")
    try:
        if host == _this_machine():
            os.kill(int(process), 0)  # sends nothing: only asks whether the process exists
    except ProcessLookupError:
        return True
    except PermissionError:
        pass
    return now() - heard_at > LEASE


def live(store: Store) -> list[str]:
    return [row.name for row in store.rows(leases.select()) if not is_dead(row.holder, row.heard_at)]


@contextmanager
def held(store: Store, name: str) -> Iterator[bool]:
    """Hold the name during the block, and give True, unless another live process has it."""
    ours = {"name": name, "holder": this_process()}
    with store.writing():
        store.write(leases.delete().where(leases.c.name.not_in(live(store))))
        store.write(leases.delete().filter_by(**ours))  # a restarted container has its predecessor's process id
        if is_free := not store.row(leases.select().filter_by(name=name)):
            store.write(leases.insert().values(**ours, heard_at=now()))
    if not is_free:
        yield False
        return
    released = threading.Event()

    def renew() -> None:
        while not released.wait(_RENEW_SECONDS):
            with suppress(LimnoError), store.writing():  # the database may be back in time for the next try
                store.write(leases.delete().filter_by(**ours))
                if not store.row(leases.select().filter_by(name=name)) and not released.is_set():
                    store.write(leases.insert().values(**ours, heard_at=now()))

    threading.Thread(target=renew, daemon=True).start()
    try:
        yield True
    finally:
        released.set()
        store.write(leases.delete().filter_by(**ours))
