"""From values to keys, and back to numbers."""

import numpy as np
from numpy.typing import NDArray

from limno.stats.kernels import Cells, Counts, Ints, at, kernel, step

MAGNITUDE = 0x7FFF_FFFF_FFFF_FFFF
INFINITY = 0x7FF0_0000_0000_0000
MINUS_INFINITY = ~INFINITY
NAN = INFINITY + 1  # every NaN has this key, the highest


@step
def number(key: int) -> float:
    return float(np.int64(key ^ ((key >> 63) & MAGNITUDE)).view(np.float64))


@step
def distance(origin: int, key: int, is_float: bool) -> float:
    """Return the value of `key` minus that of `origin`. Integers are subtracted first, so that no digit is lost."""
    if is_float:
        return number(key) - number(origin)
    return float(at(key - origin)) if key >= origin else -float(at(origin - key))


@kernel
def make_keys(values: Ints, is_float: bool, keys: Ints) -> None:
    """For floats, `values` are their bits."""
    for row in range(len(values)):
        bits = values[at(row)]
        magnitude = bits & MAGNITUDE
        key = NAN if magnitude > INFINITY else ~magnitude if bits < 0 and magnitude else magnitude
        keys[at(row)] = key if is_float else bits


@kernel
def drop_nulls(valid: NDArray[np.uint8], values: Ints, cells: Cells, kept_values: Ints, kept_cells: Cells) -> int:
    kept = 0
    for row in range(len(values)):
        kept_values[at(kept)] = values[at(row)]
        kept_cells[at(kept)] = cells[at(row)]
        kept += valid[at(row)]
    return kept


@step
def first_above(ascending: Counts, start: int, end: int, limit: int) -> int:
    """Return the first position in [start, end) whose element exceeds `limit`, or `end`."""
    size = end - start
    if size == 0:
        return start
    while size > 1:
        half = size >> 1
        start += half if ascending[at(start + half - 1)] <= limit else 0
        size -= half
    return start + int(ascending[at(start)] <= limit)


@kernel
def find_above(keys: Ints, starts: Ints, ends: Ints, limit: int, found: Ints) -> None:
    for group in range(len(starts)):
        found[group] = first_above(keys, starts[group], ends[group], limit)
