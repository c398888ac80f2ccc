"""`python -m benchmarks.task_costs ARGUMENTS`: run a `limno` command, and print what each round's tasks cost."""

import sys
import time
from statistics import median
from unittest.mock import patch

from limno.cli import run as limno
from limno.profiling.executor import Threads

untimed_map = Threads.map


def timed_map(executor, run, tasks, stage):
    seconds = []

    def timed(task):
        started = time.perf_counter()
        result = run(task)
        seconds.append(time.perf_counter() - started)
        return result

    results = untimed_map(executor, timed, tasks, stage)
    if seconds:
        print(
            f"  {stage}: {len(seconds)} tasks, median {median(seconds):.1f} s, in all {sum(seconds):.0f} s",
            file=sys.stderr,
        )
    return results


if __name__ == "__main__":
    with patch.object(Threads, "map", timed_map):
        limno()
