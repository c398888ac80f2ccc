"""Smaller stand-ins for large distributions, to be stored until the next snapshot."""

import numpy as np
import pyarrow as pa

from limno.stats.distributions import Distributions
from limno.stats.kernels import Flags, Ints
from limno.stats.observations import Encoding

MOST_DISTINCT = 100_000
REST = b"\xff"  # the label for all values that were dropped: no text holds this byte, and it sorts last
_RANKS = 20_000  # so that no rank moves by over 0.00005
_TAIL = 2_000  # values kept at each end, where the gaps are widest and moving a row moves the distance most


def thin(whole: Distributions) -> tuple[Distributions, Flags]:
    """Return the distributions with no unused slots, and which groups lost values."""
    labels = whole.encoding.labels
    keys, upto = [], []
    for start, end in zip(whole.starts.tolist(), whole.ends.tolist(), strict=True):
        group = whole.keys[start:end], whole.upto[start:end]
        if end - start > MOST_DISTINCT:
            group = _even_ranks(*group) if labels is None else _most_frequent(*group, rest=len(labels))
        keys.append(group[0])
        upto.append(group[1])
    sizes = np.array(list(map(len, keys)), np.int64)
    thinned = Distributions.from_entries(whole.encoding, sizes, np.concatenate(keys), np.concatenate(upto))
    if labels is not None:
        extended = Encoding(labels=pa.concat_arrays([labels, pa.array([REST], labels.type)]))
        thinned = Distributions(extended, thinned.keys, thinned.upto, thinned.starts, thinned.ends)
    return thinned, whole.distinct > MOST_DISTINCT


def _even_ranks(keys: Ints, upto: Ints) -> tuple[Ints, Ints]:
    """A dropped value's rows move up to the next one kept. A common value keeps its neighbour, and so its count."""
    marks = np.searchsorted(upto, (np.arange(1, _RANKS) * int(upto[-1]) // _RANKS).astype(upto.dtype))
    kept = np.unique(
        np.concatenate([np.arange(_TAIL), marks, np.maximum(marks - 1, 0), np.arange(len(keys) - _TAIL, len(keys))])
    )
    return keys[kept], upto[kept]


def _most_frequent(keys: Ints, upto: Ints, rest: int) -> tuple[Ints, Ints]:
    counts = np.diff(upto, prepend=0)
    is_kept = counts > np.partition(counts, -MOST_DISTINCT)[-MOST_DISTINCT]
    return np.append(keys[is_kept], rest), np.append(np.cumsum(counts[is_kept]), upto[-1])
