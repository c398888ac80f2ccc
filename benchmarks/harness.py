"""Timing whole processes, and the unit R that times are given in."""

import os
import subprocess
import sys
import time
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks import wide

LIMNO = str(Path(sys.executable).with_name("limno"))
_SCAN = "import sys, deltalake\nfor _ in deltalake.DeltaTable(sys.argv[1]).scan(): pass"


class Cost(NamedTuple):
    seconds: float
    peak_gb: float


def run(command: Sequence[object], **environment: str) -> Cost:
    """Run a command to its end. A failure stops the benchmark."""
    started = time.perf_counter()
    with subprocess.Popen(
        list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, env=os.environ | environment
    ) as process:
        messages = process.stderr.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{messages.decode()}")
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Cost(time.perf_counter() - started, peak_bytes / 1e9)


def read_floor() -> float:
    """Seconds that a fresh process takes to stream 10M rows of *wide* through `DeltaTable.scan()`."""
    return run([sys.executable, "-c", _SCAN, wide.wide(10_000_000)]).seconds


@cache
def unit() -> float:
    """R, in seconds: the median read floor, warm."""
    return median([read_floor() for _ in range(4)][1:])


def report(workload: str, seconds: float, target: float | None = None, note: str = "", r: float | None = None) -> None:
    """Print one timing in R, beside its target in R."""
    ratio = seconds / (r or unit())
    verdict = "" if target is None else f"{'within' if ratio <= target else 'MISSES'} {target:g} R"
    print(f"{workload:<58}{seconds:8.2f} s{ratio:8.2f} R  {verdict:<14}{note}", flush=True)
