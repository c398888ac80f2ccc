"""A progress bar on standard error, for work that turns out to be long."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from limno.spec.text import printable

_QUIET_SECONDS = 1.0


@contextmanager
def progress_bar() -> Iterator[Callable[[str, float], None]]:
    """Give a function to call with what is being done and its share done. Only a terminal sees anything."""
    started, bar = time.monotonic(), None

    def update(stage: str, share: float) -> None:
        nonlocal bar
        if bar is None and time.monotonic() - started > _QUIET_SECONDS and sys.stderr.isatty():
            bar = stack.enter_context(_new_bar())
            bar.add_task("", total=1)
        if bar is not None:
            bar.update(bar.task_ids[0], description=printable(stage), completed=min(share, 0.999))

    with ExitStack() as stack:
        yield update


def _new_bar() -> Any:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    return Progress(*columns, console=Console(stderr=True), transient=True)
