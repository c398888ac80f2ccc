"""A classifier's confusion counts in each of many groups, and the scores that follow from them."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from limno.errors import LimitExceeded
from limno.stats import text
from limno.stats.arrays import lists, offsets_of, ratio, read_only, scratch
from limno.stats.classes import class_names
from limno.stats.distributions import Distributions, Layout
from limno.stats.kernels import Cells, Flags, Floats, Ints
from limno.stats.kernels.grouping import translate
from limno.stats.lazy import lazy
from limno.stats.observations import Encoding, Observations
from limno.stats.probabilities import Probabilities, Scores

MOST_CLASSES = 20_000


@dataclass(frozen=True)
class Classification:
    """The entries of every group's confusion matrix. The class number `len(classes)` stands for a missing value.

    Counts by class are matrices of groups × classes.
    """

    classes: pa.Array
    groups: Cells
    predictions: Ints
    labels: Ints
    counts: Ints
    rows: Ints
    counterparts: Ints  # for the `true` group of a Boolean slice, its `false` group; otherwise -1
    probabilities: Probabilities | None

    @classmethod
    def of(cls, predictions: pa.ChunkedArray, labels: pa.ChunkedArray | None, scores: Scores | None, cells: Cells,
           layout: Layout, counterparts: Ints) -> "Classification":  # fmt: skip
        named = [class_names(predictions, None if labels is None else labels.type)]
        if labels is not None:
            named.append(class_names(labels, predictions.type))
        classes, ranks = text.rank([names.dictionary for names in named])
        classes, missing = classes.cast(pa.string()), len(classes)
        if missing > MOST_CLASSES:
            raise LimitExceeded(
                f"The predictions and labels hold over {MOST_CLASSES:,} classes. If they are amounts, set problem to "
                "regression; if the predictions are probabilities, name that column as proba.",
                "prediction",
            )
        codes = [_codes(names, np.append(own, missing)) for own, names in zip(ranks, named, strict=True)]
        label_codes = codes[1] if labels is not None else np.full(len(cells), missing)
        pairs = Observations(Encoding(), codes[0] * (missing + 1) + label_codes, cells)
        entries = Distributions.of(pairs, layout).observations()
        assert entries.weights is not None
        probabilities = None
        if scores is not None and labels is not None:
            is_judged = (codes[0] < missing) & (label_codes < missing)
            probabilities = Probabilities.of(scores, classes.to_pylist(), label_codes, is_judged, cells, layout)
        predicted, labelled = np.divmod(entries.keys, missing + 1)
        return cls(
            classes, entries.cells, predicted, labelled, entries.weights, layout.rows[:-1], counterparts, probabilities
        )

    @lazy
    def _is_judged(self) -> Flags:
        return np.maximum(self.predictions, self.labels) < len(self.classes)

    def _by_class(self, classes: Ints, is_counted: Flags) -> Floats:
        width = len(self.classes)
        places = self.groups[is_counted].astype(np.int64) * width + classes[is_counted]
        totals = np.bincount(places, self.counts[is_counted], len(self.rows) * width)
        return totals.astype(np.float64).reshape(len(self.rows), width)

    @lazy
    def hits(self) -> Floats:
        return self._by_class(self.labels, self._is_judged & (self.predictions == self.labels))

    @lazy
    def predicted(self) -> Floats:
        return self._by_class(self.predictions, self._is_judged)

    @lazy
    def support(self) -> Floats:
        return self._by_class(self.labels, self._is_judged)

    @lazy
    def all_predicted(self) -> Floats:
        """With or without a label."""
        return self._by_class(self.predictions, self.predictions < len(self.classes))

    @lazy
    def judged(self) -> Floats:
        """Rows with both a label and a prediction, as a matrix of one column."""
        return np.asarray(self.support.sum(axis=1, keepdims=True))

    @property
    def accuracy(self) -> Floats:
        return ratio(self.hits.sum(axis=1), self.judged[:, 0])

    @property
    def label_coverage(self) -> Floats:
        return ratio(100 * self._by_class(self.labels, self.labels < len(self.classes)).sum(axis=1), self.rows)

    def confusion_matrix(self) -> pa.Array:
        is_judged = self._is_judged
        names = [self.classes.take(codes[is_judged]) for codes in (self.predictions, self.labels)]
        entries = pa.StructArray.from_arrays([*names, self.counts[is_judged]], ["prediction", "label", "count"])
        sizes = np.bincount(self.groups[is_judged], minlength=len(self.rows))
        return lists(sizes, entries, sizes == 0)

    def scores(self, numerators: Floats, denominators: Floats) -> pa.Array:
        """Return a ratio for each class that occurs in a group, 0 where its denominator is, and two averages."""
        occurs = self.predicted + self.support > 0
        scores, groups = ratio(numerators, denominators, otherwise=0), np.nonzero(occurs)[0]
        # Added up in class order, so that classes of other groups do not change the last digit.
        macro, weighted = (
            np.bincount(groups, terms[occurs], len(self.rows)) for terms in (scores, scores * self.support)
        )
        fields = [self._maps(scores, occurs), ratio(macro, occurs.sum(axis=1)), ratio(weighted, self.judged[:, 0])]
        return pa.StructArray.from_arrays(
            fields, ["one_vs_all", "macro", "weighted"], mask=pa.array(~occurs.any(axis=1))
        )

    def gaps(self, numerators: Floats, denominators: Floats) -> pa.Array | None:
        """Return each protected group's ratio minus its counterpart's, for the classes that either has."""
        is_protected = self.counterparts >= 0
        if not is_protected.any():
            return None
        is_known = denominators.sum(axis=1) > 0
        occurs = self.all_predicted + self.support > 0
        occurs = (occurs | occurs[self.counterparts]) & (is_protected & (is_known | is_known[self.counterparts]))[
            :, None
        ]
        shares = ratio(numerators, denominators)
        gaps = self._maps(shares - shares[self.counterparts], occurs)
        return pa.StructArray.from_arrays([gaps], ["one_vs_all"], mask=pa.array(~occurs.any(axis=1)))

    def _maps(self, values: Floats, is_listed: Flags) -> pa.Array:
        offsets, listed = offsets_of(is_listed.sum(axis=1)).astype(np.int32), values[is_listed]
        return pa.MapArray.from_arrays(
            offsets, self.classes.take(np.nonzero(is_listed)[1]), pa.array(listed, mask=np.isnan(listed))
        )


def _codes(names: pa.DictionaryArray, class_numbers: Ints) -> Ints:
    """The last of `class_numbers` is for a missing value."""
    codes = scratch(len(names), np.int64)
    translate(read_only(names.indices.fill_null(len(class_numbers) - 1).to_numpy()), class_numbers, codes)
    return codes
