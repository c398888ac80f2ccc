"""What this machine, or the container on it, has to compute with."""

import os
from math import ceil
from pathlib import Path

from limno.errors import InvalidInput

_CONTROL_GROUPS = Path("/sys/fs/cgroup")


def _limits(*names: str) -> list[list[int]]:
    """Return the numbers in each of these control group files that exists and sets a limit."""
    contents = [(_CONTROL_GROUPS / name).read_text().split() for name in names if (_CONTROL_GROUPS / name).exists()]
    return [list(map(int, words)) for words in contents if words and all(word.isdecimal() for word in words)]


def core_count() -> int:
    if (setting := os.environ.get("LIMNO_THREADS")) is not None:
        if not setting.isdecimal() or not int(setting):
            raise InvalidInput(f"LIMNO_THREADS is {setting!r}. Set it to a whole number above 0, or unset it.")
        return int(setting)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min([cores, *(ceil(quota / period) for quota, period in _limits("cpu.max"))])


def memory_size() -> int:
    physical = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    return min([physical, *(limit for (limit,) in _limits("memory.max", "memory/memory.limit_in_bytes"))])
