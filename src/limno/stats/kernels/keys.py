"""From values to keys, and back to numbers."""

import numpy as np
from numpy.typing import NDArray

from limno.stats.kernels import Cells, Counts, Ints, at, signed
from limno.stats.kernels.compiling import kernel, step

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
def make_keys(floats: Ints) -> None:
    """Turn the bits of floats into their keys, in place."""
    for row in range(len(floats)):
        bits = floats[at(row)]
        magnitude = bits & MAGNITUDE
        key = magnitude ^ ((bits >> 63) & -signed(magnitude != 0))
        floats[at(row)] = NAN if magnitude > INFINITY else key


@kernel
def drop_nulls(valid: NDArray[np.bool_], keys: Ints, cells: Cells, kept_cells: Cells) -> int:
    kept = 0
    for row in range(len(keys)):
        keys[at(kept)], kept_cells[at(kept)] = keys[at(row)], cells[at(row)]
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
        start += half & -signed(ascending[at(start + half - 1)] <= limit)  # no branch to mispredict
        size -= half
    return start + int(ascending[at(start)] <= limit)


@kernel
def find_above(keys: Ints, starts: Ints, ends: Ints, limit: int, found: Ints) -> None:
    for group in range(len(starts)):
        found[group] = first_above(keys, starts[group], ends[group], limit)
