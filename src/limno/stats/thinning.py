"""Smaller stand-ins for large distributions: for a snapshot that is stored, and for one that memory cannot hold."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pyarrow as pa

from limno.stats.arrays import ratio
from limno.stats.distributions import Distributions, Figures
from limno.stats.kernels import Floats, Ints
from limno.stats.kernels.keys import INFINITY, MINUS_INFINITY, NAN
from limno.stats.lengths import Lengths
from limno.stats.observations import Encoding

MOST_DISTINCT = 100_000
_RANKS = 20_000  # so that no rank moves by over 0.00005. A multiple of 1,000, so that every quantile is kept
_TAIL = 2_000  # values kept at each end, where the gaps are widest and moving a row moves the distance most
_MOST_LABELS = 2_000  # from one range
_COUNTED = np.array([MINUS_INFINITY, 0, INFINITY, NAN])  # keys that have metrics of their own


def thin(whole: Distributions) -> Distributions:
    """Thin each group that has over MOST_DISTINCT values."""
    if whole.figures or whole.sizes.max(initial=0) <= MOST_DISTINCT:
        return whole
    return from_ranges([whole], whole.ordered.counts, is_text=False, most=MOST_DISTINCT)


def from_ranges(ranges: Iterable[Distributions], ordered_rows: Ints, *, is_text: bool, most: int = 0) -> Distributions:
    """Join the distributions of ascending ranges of values, thinning each as it comes.

    Every profile metric of the result is still exact, and only distances are not. `ordered_rows` counts each group's
    values but for NaN. A group keeps all of a range in which it has up to `most` values, or few.
    """
    groups = len(ordered_rows)
    seen, distinct = np.zeros((2, groups), np.int64)
    kept: list[list[tuple[Ints, Ints]]] = [[] for _ in range(groups)]
    labels, moments, lengths, is_float = list[pa.Array](), _RunningMoments(groups), list[Lengths](), False
    for part in ranges:
        is_float, first_key = part.encoding.is_float, sum(map(len, labels))
        if part.encoding.labels is None:
            moments.add(part)
            for group, entries in enumerate(kept):
                entries.append(_even_ranks(*part.of_group(group), int(seen[group]), int(ordered_rows[group]), most))
        else:
            lengths.append(Lengths.of(part, is_text=is_text))
            chosen = [_most_frequent(*part.of_group(group), most) for group in range(groups)]
            used = np.unique(np.concatenate([keys for keys, _ in chosen]))
            labels.append(part.encoding.labels.take(used))
            for entries, (keys, counts) in zip(kept, chosen, strict=True):
                entries.append((first_key + np.searchsorted(used, keys), counts))
        seen, distinct = seen + part.counts, distinct + part.sizes
        del part  # before the next is made
    all_keys, all_counts = ([np.concatenate([entries[side] for entries in own]) for own in kept] for side in (0, 1))
    sizes, listed = np.array([(len(own), own.sum()) for own in all_counts], np.int64).T
    encoding = Encoding(is_float, pa.concat_arrays(labels) if labels else None)
    upto = np.concatenate([np.cumsum(own) for own in all_counts])
    joined = Distributions.from_entries(
        encoding, sizes, np.concatenate(all_keys), upto, seen - listed, sizes < distinct
    )
    return replace(joined, figures=Figures(distinct, *moments.result(), Lengths.join(lengths) if lengths else None))


def _counts(upto: Ints) -> Ints:
    return np.diff(upto, prepend=0).astype(np.int64)


def _even_ranks(keys: Ints, upto: Ints, before: int, total: int, most: int) -> tuple[Ints, Ints]:
    """A dropped value's rows move up to the next one kept. A common value keeps its neighbour, and so its count."""
    if len(keys) > max(most, 2 * _TAIL):
        ranks = (
            np.concatenate([-(-np.arange(1, _RANKS) * total // _RANKS), np.arange(_TAIL), total - np.arange(_TAIL)])
            - before
        )
        ranks = np.sort(ranks[(ranks > 0) & (ranks <= upto[-1])]).astype(upto.dtype)
        marks = np.concatenate([np.searchsorted(upto, ranks), np.searchsorted(keys, _COUNTED), [len(keys)]])
        slots = np.unique(np.clip([marks - 1, marks], 0, len(keys) - 1))
        keys, upto = keys[slots], upto[slots]
    return keys.copy(), _counts(upto)


def _most_frequent(keys: Ints, upto: Ints, most: int) -> tuple[Ints, Ints]:
    """Keep the largest counts, and the lowest values among those that tie for the last place."""
    counts, room = _counts(upto), max(most, _MOST_LABELS)
    if len(keys) <= room:
        return keys.copy(), counts
    least = np.sort(counts)[-room]
    is_kept = counts > least
    is_kept[np.flatnonzero(counts == least)[: min(_MOST_LABELS, room - is_kept.sum())]] = True
    return keys[is_kept], counts[is_kept]


class _RunningMoments:
    """Means and squared deviations, joined by the formula of Chan, Golub and LeVeque."""

    def __init__(self, groups: int) -> None:
        self._origins, self._is_float = np.zeros(groups, np.int64), False  # keys that the means are measured from
        self._counts, self._means, self._spreads = np.zeros((3, groups))  # a spread is the root of the squares' sum

    def add(self, part: Distributions) -> None:
        counts, moments, self._is_float = part.finite.counts, part.moments, part.encoding.is_float
        self._origins = np.where(self._counts > 0, self._origins, moments.origins)
        with np.errstate(over="ignore", invalid="ignore"):
            if self._is_float:
                shift = part.encoding.numbers(moments.origins) - part.encoding.numbers(self._origins)
            else:
                shift = (moments.origins - self._origins).view(np.uint64).astype(np.float64)  # ranges ascend
            gap = np.where(counts > 0, shift + moments.offsets - self._means, 0)
            share = ratio(counts, self._counts + counts, otherwise=0)
            own = np.nan_to_num(moments.deviations) * np.sqrt(np.maximum(counts - 1, 0))
            self._spreads = np.hypot(np.hypot(self._spreads, own), gap * np.sqrt(self._counts * share))
            self._counts, self._means = self._counts + counts, self._means + gap * share

    def result(self) -> tuple[Floats, Floats]:
        means = np.where(self._counts > 0, Encoding(self._is_float).numbers(self._origins) + self._means, np.nan)
        return means, ratio(self._spreads, np.sqrt(np.maximum(self._counts - 1, 0)))
