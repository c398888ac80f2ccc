"""Claims refreshes and watches a worker process through them: reporting, cancelling, timing out and retrying."""

import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Self

from limno.runtime import worker
from limno.runtime.worker import Outcome
from limno.spec.durations import parse_duration
from limno.workspace import monitor_rows, queue
from limno.workspace.queue import Claim, State
from limno.workspace.session import Workspace

Progress = Callable[[str, float], None]

_LOOK_SECONDS = 0.1  # how soon a cancel takes effect
_REPORT_SECONDS = 1.0


class Runner:
    """Keeps its worker between refreshes, so that only the first pays for imports. Use each from one thread."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._worker: tuple[BaseProcess, Connection] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._kill()

    def start(self) -> Connection:
        """Start the worker ahead of need."""
        if self._worker and not self._worker[0].is_alive():
            self._kill()
        if not self._worker:
            # Forking saves the worker our imports, but is safe only before any library has started threads.
            can_fork = sys.platform == "linux" and threading.active_count() == 1 and "numpy" not in sys.modules
            context = multiprocessing.get_context("fork") if can_fork else multiprocessing.get_context("spawn")
            if can_fork:
                self._workspace.store.close()  # a database connection must not cross a fork
            ours, theirs = context.Pipe()
            process = context.Process(target=worker.serve, args=(self._workspace.home, theirs))
            process.start()
            theirs.close()
            self._worker = process, ours
        return self._worker[1]

    def run_next(self, table_id: str | None = None, progress: Progress = lambda *_: None) -> bool:
        """Run the oldest refresh that is ready, of one table or of any. Return False if none is."""
        store = self._workspace.store
        if not (claim := queue.claim(store, table_id)):
            return False
        try:
            outcome = self._watch(claim, progress)
        except (EOFError, ConnectionError):
            queue.give_back(store, claim, f"The worker process {self._kill()}")
        except BaseException:
            self._kill()
            queue.give_back(store, claim, "Its process was stopped")
            raise
        else:
            queue.release(store, claim, outcome.state, outcome.message, **outcome.figures)
        return True

    def _watch(self, claim: Claim, progress: Progress) -> Outcome:
        store, cancelled = self._workspace.store, Outcome(State.CANCELED, "Cancelled.")
        if not (found := monitor_rows.where(store, monitor_rows.monitors.c.table_id == claim.table_id)):
            return cancelled
        timeout = found[0].settings.timeout or self._workspace.settings.refresh_timeout
        connection = self.start()
        connection.send((claim, found[0]))
        looked = reported = time.monotonic()
        deadline, latest = looked + parse_duration(timeout).total_seconds(), ("Starting", 0.0)
        while (clock := time.monotonic()) < deadline:
            if clock - looked >= _LOOK_SECONDS:
                looked = clock
                if not queue.is_wanted(store, claim):
                    self._kill()
                    return cancelled
            if clock - reported >= _REPORT_SECONDS:
                reported = clock
                queue.report(store, claim, *latest)
            if connection.poll(_LOOK_SECONDS):
                if isinstance(message := connection.recv(), Outcome):
                    return message
                latest = message
                progress(*latest)
        self._kill()
        return Outcome(State.FAILED, f"The refresh timed out after {timeout}. Raise the monitor's timeout setting.")

    def _kill(self) -> str:
        """Stop the worker and whatever it started, and say how it ended."""
        if not self._worker:
            return "did not start"
        (process, connection), self._worker = self._worker, None
        assert process.pid
        with suppress(ProcessLookupError, PermissionError):  # it has no group yet, or no longer
            os.killpg(process.pid, signal.SIGKILL)
        process.kill()
        process.join()
        connection.close()
        code = process.exitcode or 0
        return f"was killed by signal {-code}" if code < 0 else f"exited with code {code}"
