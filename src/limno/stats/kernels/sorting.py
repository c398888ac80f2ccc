"""Sorting keys, and ranking text."""

import numpy as np
from numpy.typing import NDArray

from limno.stats.kernels import Cells, Ints, at, signed
from limno.stats.kernels.compiling import kernel, step

_MOST_BITS = 15
BUCKETS = 2 << _MOST_BITS  # and as many cursors
_CACHED = 1 << 14  # keys that can be dealt at once into two buckets each
_GATHERED = 2048
_SMALL = 24  # a bucket up to this size is left to the insertion sort
_TEXT_BYTES = 7  # of text in one key; its last byte tells how many are real


@step
def _bit_length(value: int) -> int:
    bits = 0
    for shift in (32, 16, 8, 4, 2, 1):
        if at(value) >> at(shift):
            value = signed(at(value) >> at(shift))
            bits += shift
    return bits + value


@step
def _distribute(keys: Ints, tags: Cells, to_keys: Ints, to_tags: Cells, start: int, end: int, offset: int,
                buckets: Cells, pending: Ints, depth: int) -> int:  # fmt: skip
    """Deal [start, end) into equal ranges of key, `offset` further on, and push those that are still large."""
    low = high = keys[at(start)]
    descents = 0
    for row in range(start + 1, end):
        low, high = min(low, keys[at(row)]), max(high, keys[at(row)])
        descents += keys[at(row)] < keys[at(row - 1)]
    if descents == 0:
        for row in range(start, end):
            to_keys[at(row + offset)], to_tags[at(row + offset)] = keys[at(row)], tags[at(row)]
        return depth
    shift = at(max(0, _bit_length(high - low) - min(_bit_length(end - start) + 1, _MOST_BITS)))
    used = signed(at(high - low) >> shift) + 1
    for bucket in range(used):
        buckets[at(bucket)] = 0
    for row in range(start, end):
        buckets[at(keys[at(row)] - low) >> shift] += 1
    position = start + offset
    if end - start <= _CACHED:
        for bucket in range(used):
            size = signed(buckets[at(bucket)])
            buckets[at(bucket)] = position
            if size > _SMALL and shift:
                pending[depth], pending[depth + 1], depth = position, position + size, depth + 2
            position += size
        for row in range(start, end):
            key = keys[at(row)]
            place = buckets[at(key - low) >> shift]
            buckets[at(key - low) >> shift] = place + 1
            to_keys[place], to_tags[place] = key, tags[at(row)]
        return depth
    # Writing to thousands of places at once misses the cache, so neighbouring buckets share a cursor.
    cursor, gathered = used - 1, _GATHERED
    for bucket in range(used):
        size = signed(buckets[at(bucket)])
        if gathered + size > _GATHERED and size:
            cursor, gathered, depth = cursor + 1, 0, depth + 2
            buckets[cursor] = pending[depth - 2] = position
        gathered, position = gathered + size, position + size
        buckets[at(bucket)], pending[depth - 1] = cursor, position
    for row in range(start, end):
        key = keys[at(row)]
        own_cursor = buckets[at(key - low) >> shift]
        place = buckets[own_cursor]
        buckets[own_cursor] = place + 1
        to_keys[place], to_tags[place] = key, tags[at(row)]
    return depth


@kernel
def sort(keys: Ints, tags: Cells, to_keys: Ints, to_tags: Cells, spare_keys: Ints, spare_tags: Cells,
         buckets: Cells, pending: Ints) -> None:  # fmt: skip
    """Sort fewer than 2³² keys, each with its tag. `pending` needs `pending_size(len(keys))` slots.

    A most-significant-digit radix sort whose digits follow each bucket's own range. Every level takes at least six
    bits off that range, so clusters and outliers cost at most eleven levels.
    """
    count = len(keys)
    if count == 0:
        return
    zero = count - count  # not a literal, which would compile a second copy of the step
    depth = _distribute(keys, tags, to_keys, to_tags, zero, count, zero, buckets, pending, zero)
    while depth:
        depth -= 2
        start, size = pending[depth], pending[depth + 1] - pending[depth]
        for row in range(size):
            spare_keys[at(row)] = to_keys[at(start + row)]
        for row in range(size):
            spare_tags[at(row)] = to_tags[at(start + row)]
        depth = _distribute(spare_keys, spare_tags, to_keys, to_tags, zero, size, start, buckets, pending, depth)
    largest = to_keys[0]
    for row in range(1, count):
        key = to_keys[at(row)]
        if key >= largest:
            largest = key
            continue
        tag, place = to_tags[at(row)], row
        while place and to_keys[at(place - 1)] > key:
            to_keys[at(place)], to_tags[at(place)] = to_keys[at(place - 1)], to_tags[at(place - 1)]
            place -= 1
        to_keys[at(place)], to_tags[at(place)] = key, tag


def pending_size(count: int) -> int:
    return 2 * (count // _SMALL + 4 * count // _GATHERED + 16)


@kernel
def rank_text(offsets: Ints, data: NDArray[np.uint8], ranks: Ints, order: Cells, runs: Ints, keys: Ints, tags: Cells,
              to_keys: Ints, spare_keys: Ints, spare_tags: Cells, buckets: Cells, pending: Ints) -> int:  # fmt: skip
    """Give each string its rank among the distinct ones, bytewise, and return how many those are.

    `order` then starts with one string of each rank. Strings are sorted seven bytes at a time, going on only with
    runs that still tie. `runs` needs 3 × (count / 2 + 1) slots.
    """
    count = len(ranks)
    for row in range(count):
        order[row] = row
        ranks[row] = 0  # for now, by sorted position: 1 where a new string begins
    runs[0], runs[1], runs[2] = 0, count, 0
    depth = 3
    while depth:
        depth -= 3
        start, end, skipped = runs[depth], runs[depth + 1], runs[depth + 2]
        size = end - start
        for row in range(size):
            tag = tags[at(row)] = order[at(start + row)]
            first = offsets[tag] + skipped
            length = min(offsets[tag + 1] - first, _TEXT_BYTES + 1)
            key = length
            for index in range(min(length, _TEXT_BYTES)):
                key |= signed(data[at(first + index)]) << (52 - 8 * index)
            keys[at(row)] = key
        sort(keys[:size], tags, to_keys, order[start:end], spare_keys, spare_tags, buckets, pending)
        run = 0
        for row in range(1, size + 1):
            if row == size or to_keys[at(row)] != to_keys[at(run)]:
                ranks[start + run] = 1
                if row - run > 1 and to_keys[run] & 15 > _TEXT_BYTES:
                    runs[depth], runs[depth + 1], runs[depth + 2] = start + run, start + row, skipped + _TEXT_BYTES
                    depth += 3
                run = row
    distinct = 0
    for row in range(count):
        distinct += ranks[row]
        keys[order[row]] = distinct - 1
        order[distinct - 1] = order[row]
    for row in range(count):
        ranks[row] = keys[row]
    return distinct
