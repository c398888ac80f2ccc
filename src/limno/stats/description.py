"""What can be measured of one column in each of many groups. Undefined results are NaN."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from limno.stats.arrays import lists, offsets_of, ratio, scratch
from limno.stats.columns import Column, Kind
from limno.stats.distributions import Distributions
from limno.stats.kernels import Floats, Ints, describing
from limno.stats.kernels.category_drift import MOST_CATEGORIES
from limno.stats.lazy import lazy

_DAY_MICROS = 86_400_000_000


class Spread(NamedTuple):
    least: Floats
    most: Floats
    mean: Floats


@dataclass(frozen=True)
class Description:
    column: Column
    summaries: Sequence[Distributions]  # of what `sortable` returns
    rows: Ints
    to_instants: Callable[[Ints], Ints]  # from microseconds on the monitor's wall clock

    @property
    def values(self) -> Distributions:
        return self.summaries[0]

    @property
    def count(self) -> Ints:
        return self.values.counts

    @property
    def distinct(self) -> Ints:
        return self.summaries[-1].distinct

    @lazy
    def zeros(self) -> Ints:
        return self.values.between(0, 0).counts

    @property
    def nans(self) -> Ints:
        return self.count - self.values.ordered.counts

    def percent(self, part: Ints, whole: Ints | None = None) -> Floats:
        return ratio(100.0 * part, self.count if whole is None else whole)

    def quantile(self, permille: int) -> Floats:
        keys = self.values.quantile_keys(permille)
        if self.column.kind is Kind.TIME:
            micros = keys * _DAY_MICROS if pa.types.is_date(self.column.type) else keys
            numbers = (micros if getattr(self.column.type, "tz", None) else self.to_instants(micros)) / 1e6
        else:
            numbers = self.values.encoding.numbers(keys)
        return np.where(self.values.ordered.counts > 0, numbers, np.nan)

    def quantiles(self) -> pa.Array:
        values = self.values.ordered
        sizes = np.where(values.counts > 0, describing.QUANTILES + 1, 0)
        quantiles = scratch(int(sizes.sum()), np.float64)
        describing.fill_quantiles(
            values.keys, values.upto, values.starts, values.ends, values.encoding.is_float, quantiles
        )
        return lists(sizes, pa.array(quantiles), sizes == 0)

    def frequent_items(self) -> pa.Array | None:
        values = self.values
        sizes = np.minimum(values.distinct, MOST_CATEGORIES)
        if self.column.kind is Kind.INTEGER:
            sizes[values.distinct > MOST_CATEGORIES] = 0
        if not sizes.any():
            return None
        offsets = offsets_of(sizes)
        keys, counts = np.empty((2, offsets[-1]), np.int64)
        describing.fill_frequent(values.keys, values.upto, values.starts, values.ends, offsets, keys, counts)
        labels = values.encoding.labels
        items = pa.array(keys).cast(self.column.type) if labels is None else labels.take(keys)
        entries = pa.StructArray.from_arrays([items.cast(pa.string()), pa.array(counts)], ["item", "count"])
        return lists(sizes, entries, sizes == 0)

    @lazy
    def lengths(self) -> Spread:
        labels, entries = self.values.encoding.labels, self.values.observations()
        assert labels is not None
        of_labels = (
            pc.utf8_length(labels.view(pa.large_string()))
            if self.column.kind is Kind.TEXT
            else pc.binary_length(labels)
        )
        lengths = of_labels.to_numpy().take(entries.keys)
        has_values = self.count > 0
        starts = offsets_of(self.values.distinct)[:-1][has_values]
        spread = Spread(*np.full((3, len(has_values)), np.nan))
        spread.least[has_values] = np.minimum.reduceat(lengths, starts)
        spread.most[has_values] = np.maximum.reduceat(lengths, starts)
        spread.mean[has_values] = np.add.reduceat(lengths * entries.weights, starts) / self.count[has_values]
        return spread
