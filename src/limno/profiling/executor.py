"""Running a round of tasks on all cores, with progress and a prompt stop."""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, CancelledError, ThreadPoolExecutor, wait
from typing import TypeVar

from limno.errors import InvalidInput

Task = TypeVar("Task")
Result = TypeVar("Result")
Progress = Callable[[str, float], None]  # what is being done, and how much of that is done, from 0 to 1

_REPORT_EVERY = 0.1  # seconds
_running = threading.local()


def advance(share: float) -> None:
    """Say how much of this thread's task is done. Raises once the round has failed or been interrupted."""
    if tell := getattr(_running, "tell", None):
        tell(share)


def core_count() -> int:
    setting = os.environ.get("LIMNO_THREADS")
    if setting is None:
        return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if not setting.isdecimal() or not int(setting):
        raise InvalidInput(f"LIMNO_THREADS is {setting!r}. Set it to a whole number above 0, or unset it.")
    return int(setting)


class Threads:
    """Tasks are plain data, and `run` a module-level function, so that other machines could take their place."""

    def __init__(self, progress: Progress | None = None, workers: int | None = None) -> None:
        self.workers = workers or core_count()
        self._progress = progress

    def map(self, run: Callable[[Task], Result], tasks: Sequence[Task], stage: str) -> list[Result]:
        shares, stopping = [0.0] * len(tasks), threading.Event()

        def run_one(index: int) -> Result:
            def tell(share: float) -> None:
                if stopping.is_set():
                    raise CancelledError
                shares[index] = share

            _running.tell = tell
            result = run(tasks[index])
            shares[index] = 1.0
            return result

        pool = ThreadPoolExecutor(self.workers, "limno")
        try:
            futures = [pool.submit(run_one, index) for index in range(len(tasks))]
            pending = set(futures)
            while pending:
                if self._progress:
                    self._progress(stage, sum(shares) / len(shares))
                done, pending = wait(pending, _REPORT_EVERY, FIRST_EXCEPTION)
                for future in done:
                    future.result()
            return [future.result() for future in futures]
        finally:
            stopping.set()
            pool.shutdown(cancel_futures=True)
