"""Fragments whose download has begun, so that a thread computes on one while the next ones arrive."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from limno.lake import storage
from limno.lake.fragments import Download, FileFragment
from limno.lake.source import Fragment

MOST_FILES = 16
MOST_BYTES = 24 << 20  # as stored, ahead of one reader

_downloads = ThreadPoolExecutor(32, "limno-prefetch")


def prefetched(fragments: Iterable[Fragment], columns: Sequence[str]) -> Iterator[Fragment]:
    """Yield the fragments, to be read in this order for these columns or some of them.

    Those in an object store come as copies that hold their bytes: drop each once it is read, and pickle none.
    """
    waiting, held = deque[tuple[Fragment, int]](), 0
    for fragment in fragments:
        size = _size(fragment, columns)
        while waiting and (len(waiting) >= MOST_FILES or held + size > MOST_BYTES):
            held -= waiting[0][1]
            yield waiting.popleft()[0]
        waiting.append((_begin(fragment, columns) if size <= MOST_BYTES else fragment, size))
        held += size
    while waiting:
        yield waiting.popleft()[0]


def with_head_start(
    fragments: Sequence[Fragment], columns: Sequence[str], most_bytes: int = MOST_BYTES
) -> list[Fragment]:
    """Return fragments that will be read later, the first few as `prefetched` would give them."""
    begun, held = [], 0
    for fragment in fragments[:MOST_FILES]:
        if (held := held + _size(fragment, columns)) > most_bytes:
            break
        begun.append(_begin(fragment, columns))
    return [*begun, *fragments[len(begun) :]]


def _size(fragment: Fragment, columns: Sequence[str]) -> int:
    """Guess, without a footer, the bytes of these columns."""
    if not isinstance(fragment, FileFragment):
        return 0
    return fragment.size * len(columns) // max(len(fragment.layout.types), 1)


def _begin(fragment: Fragment, columns: Sequence[str]) -> Fragment:
    if not isinstance(fragment, FileFragment) or storage.is_local(fragment.file) or fragment.download:
        return fragment
    if not (stored := frozenset(columns).difference(fragment.partition)):
        return fragment
    return replace(fragment, download=Download(stored, _downloads.submit(fragment.fetch, stored)))
