"""A regressor's errors in each of many groups. Undefined results are NaN."""

import numpy as np
import pyarrow as pa

from limno.stats.arrays import ratio
from limno.stats.distributions import Distributions, Layout
from limno.stats.kernels import Cells, Flags, Floats
from limno.stats.lazy import lazy
from limno.stats.observations import Observations
from limno.stats.sortable import as_floats


class Regression:
    def __init__(
        self, predictions: pa.ChunkedArray, labels: pa.ChunkedArray | None, cells: Cells, layout: Layout
    ) -> None:
        self._cells, self._layout = cells, layout
        self._labels: Floats = np.full(len(cells), np.nan) if labels is None else as_floats(labels).to_numpy()
        self._errors: Floats = np.abs(as_floats(predictions).to_numpy() - self._labels)
        self._is_judged = ~np.isnan(self._errors)

    def _distributions(self, values: Floats, is_counted: Flags) -> Distributions:
        """Sums are taken over sorted values, so that the order of rows cannot change a digit."""
        observations = Observations.of(pa.chunked_array([values[is_counted]]), self._cells[is_counted])
        return Distributions.of(observations, self._layout)

    @lazy
    def _absolute_errors(self) -> Distributions:
        return self._distributions(self._errors, self._is_judged)

    @property
    def absolute_error(self) -> Floats:
        return self._absolute_errors.mean()

    @lazy
    def squared_error(self) -> Floats:
        return self.absolute_error**2 + np.nan_to_num(_population_variance(self._absolute_errors), posinf=np.inf)

    @property
    def relative_error(self) -> Floats:
        fractions = ratio(self._errors, np.abs(self._labels))
        return self._distributions(fractions, self._is_judged & (self._labels != 0)).mean()

    @property
    def r2(self) -> Floats:
        """With constant labels, scikit-learn's choice: 1 for a perfect fit, and 0 for any other."""
        variance = _population_variance(self._distributions(self._labels, self._is_judged))
        return np.where(variance == 0, self.squared_error == 0, 1 - ratio(self.squared_error, variance))

    @property
    def label_coverage(self) -> Floats:
        labelled = np.bincount(self._cells[~np.isnan(self._labels)], minlength=len(self._layout.members))
        return ratio(100.0 * self._layout.totals(labelled), self._layout.rows)[:-1]


def _population_variance(distributions: Distributions) -> Floats:
    return distributions.moments.deviations**2 * ratio(distributions.counts - 1, distributions.counts)
