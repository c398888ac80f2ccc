"""Numbering the combinations of values that rows have."""

import numpy as np

from limno.stats.arrays import renumber
from limno.stats.kernels import Cells, Ints, grouping


def refine(cells: Cells, bound: int, codes: Ints, width: int) -> tuple[Ints, Cells]:
    """Split cells in [0, bound) by codes in [0, width). `cells` may be overwritten.

    Return each new cell's `old cell × width + code`, in no set order, and each row's new cell.
    """
    if bound * width > 4 * len(cells):
        return renumber(cells.astype(np.int64) * width + codes, bound * width)
    numbers, occurring = np.full((2, bound * width), -1)
    return occurring[: grouping.refine_cells(cells, codes, width, numbers, occurring)], cells


def count_cells(cells: Cells, bound: int) -> Ints:
    """As `np.bincount`, which would hold the GIL."""
    rows = np.zeros(bound, np.int64)
    grouping.count_cells(cells, rows)
    return rows
