"""How far a series usually lands from its forecast, above and below, with incidents left out."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]

_MEMORY = 56  # errors
_YOUNG = 28  # errors; until then every new one matters, and later only the large ones and every seventh
_BULK = 0.8  # this share of the errors is surely ordinary
_FENCE = 3.0  # times the bulk's largest error: about four standard deviations
_PRIOR = 28  # errors' worth of belief that both sides are alike


class Spread:
    """Standard deviations of the latest errors of many series."""

    def __init__(self, series: int) -> None:
        self._errors = np.full((series, _MEMORY), np.nan)
        self._count = np.zeros(series, np.intp)
        self.below = np.zeros(series)
        self.above = np.zeros(series)

    def add(self, errors: Floats, chosen: Flags) -> None:
        rows = chosen.nonzero()[0]
        count = self._count[rows]
        self._errors[rows, count % _MEMORY] = errors[rows]
        self._count[rows] = count = count + 1
        due = rows[(count < _YOUNG) | (count % 7 == 0) | (np.abs(errors[rows]) > 1.5 * self.below[rows])]
        if len(due):
            self._measure(due)

    def _measure(self, rows: NDArray[np.intp]) -> None:
        errors = self._errors[rows]
        sizes = np.abs(errors)
        count = np.minimum(self._count[rows], _MEMORY)
        bulk = np.sort(sizes)[np.arange(len(rows)), (_BULK * count).astype(np.intp)]
        ordinary = sizes <= _FENCE * bulk[:, None]
        squares = np.where(ordinary, errors * errors, 0)
        both = squares.sum(1) / ordinary.sum(1)
        doubt = 1 + 2 / count  # as Student's t widens for few observations
        for spread, side in ((self.below, ordinary & (errors < 0)), (self.above, ordinary & (errors > 0))):
            spread[rows] = doubt * np.sqrt(((squares * side).sum(1) + _PRIOR * both) / (side.sum(1) + _PRIOR))
