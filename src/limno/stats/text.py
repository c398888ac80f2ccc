"""Text and bytes as ranks in a sorted list of labels."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from limno.stats.arrays import offsets_of, raw_values, read_only
from limno.stats.buffers import scratch
from limno.stats.kernels import Ints, sorting
from limno.stats.kernels.grouping import translate


def rank(lists_of_labels: Sequence[pa.Array]) -> tuple[pa.Array, list[Ints]]:
    """Return the distinct labels, sorted bytewise, and where the labels of each list stand among them.

    A null counts as some label: its rank means nothing.
    """
    joined = pa.concat_arrays([labels.cast(pa.large_binary()) for labels in lists_of_labels])
    count = len(joined)
    if not count:
        return joined, [np.empty(0, np.int64) for _ in lists_of_labels]
    offsets, data = np.frombuffer(joined.buffers()[1], np.int64), np.frombuffer(joined.buffers()[2], np.uint8)
    ranks, keys, to_keys, spare_keys = (scratch(count, np.int64) for _ in range(4))
    order, tags, spare_tags = (scratch(count, np.uint32) for _ in range(3))
    runs, pending = scratch(3 * (count // 2 + 1), np.int64), scratch(sorting.pending_size(count), np.int64)
    distinct = sorting.rank_text(
        read_only(offsets), read_only(data), ranks, order, runs, keys, tags, to_keys, spare_keys, spare_tags,
        scratch(sorting.BUCKETS, np.uint32), pending,
    )  # fmt: skip
    labels = pa.Array.from_buffers(joined.type, count, [None, *joined.buffers()[1:]]).take(order[:distinct])
    return labels, np.split(ranks, np.cumsum([len(labels) for labels in lists_of_labels[:-1]], dtype=np.int64))


def encode(column: pa.ChunkedArray) -> tuple[pa.Array, Ints]:
    """Return sorted labels, which may include unused ones, and each row's rank. That of a null is arbitrary."""
    chunks = [_as_dictionary(chunk) for chunk in column.chunks if chunk.null_count < len(chunk)]
    labels, ranks = rank([dictionary for dictionary, _ in chunks] or [pa.array([], pa.large_binary())])
    codes = scratch(len(column), np.int64)
    encoded = zip(chunks, ranks, strict=False)
    for chunk, start in zip(column.chunks, offsets_of(np.array(list(map(len, column.chunks)))), strict=False):
        if chunk.null_count < len(chunk):
            (_, indices), own_ranks = next(encoded)
            rows = codes[start : start + len(chunk)]
            if indices is None:
                rows[:] = own_ranks
            else:
                translate(read_only(raw_values(indices.cast(pa.int32()), np.int32)), own_ranks, rows)
    return labels, codes


def _as_dictionary(chunk: pa.Array) -> tuple[pa.Array, pa.Array | None]:
    """Return labels and indices into them; no indices where repeats are too few to be worth finding first."""
    if pa.types.is_dictionary(chunk.type):
        if len(chunk.dictionary) <= len(chunk):
            return chunk.dictionary, chunk.indices
        return chunk.dictionary_decode(), None
    sample = chunk.slice(0, 2048)
    if len(sample.unique()) > 0.9 * len(sample):
        return chunk, None
    return _as_dictionary(chunk.dictionary_encode())
