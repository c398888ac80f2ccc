"""An object as a file that pyarrow can read, with the parts that are known to be needed fetched at once."""

import io
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import pyarrow as pa

from limno.lake.cloud import objects
from limno.lake.source import Location

_GAP = 128 << 10  # bytes between two ranges that are cheaper to fetch than to ask around
_PART = 4 << 20  # bytes in one request: several connections are quicker than one
_LEAST = 64 << 10  # as much as pyarrow takes from the end of a Parquet file, hoping for the footer
_requests = ThreadPoolExecutor(32, "limno-range")


class Piece(NamedTuple):
    start: int
    content: memoryview

    @property
    def end(self) -> int:
        return self.start + len(self.content)


def fetch(file: Location, ranges: Iterable[tuple[int, int]]) -> list[Piece]:
    """Return pieces, in order, that each of these (start, end) ranges lies in one of."""
    spans: list[tuple[int, int]] = []
    for start, end in sorted(ranges):
        if spans and start <= spans[-1][1] + _GAP:
            spans[-1] = spans[-1][0], max(end, spans[-1][1])
        else:
            spans.append((start, end))
    parts = [[(at, min(at + _PART, end)) for at in range(start, end, _PART)] for start, end in spans]
    contents = _requests.map(lambda part: objects.get(file, part), [part for span in parts for part in span])
    return [
        Piece(start, next(contents) if len(span) == 1 else memoryview(b"".join([next(contents) for _ in span])))
        for (start, _), span in zip(spans, parts, strict=True)
    ]


def open_object(file: Location) -> pa.NativeFile:
    size, tail = objects.tail(file, _LEAST)
    return pa.PythonFile(_Object(file, size, [Piece(size - len(tail), tail)]), "r")


def open_pieces(file: Location, pieces: Sequence[Piece]) -> pa.NativeFile:
    """Return the file as far as its last piece, without a request."""
    return pa.PythonFile(_Object(file, pieces[-1].end if pieces else 0, pieces), "r")


class _Object(io.RawIOBase):
    def __init__(self, file: Location, size: int, pieces: Sequence[Piece]) -> None:
        self._file, self._size, self._pieces = file, size, pieces
        self._position, self._latest = 0, Piece(0, memoryview(b""))

    def readable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    def read(self, size: int = -1) -> bytes:
        return bytes(self.read_buffer(size))

    def read_buffer(self, size: int) -> memoryview:
        """pyarrow prefers this to `read`, and makes no copy."""
        start = self._position
        end = self._size if size < 0 else min(start + size, self._size)
        if end <= start:
            return memoryview(b"")
        index = bisect_right(self._pieces, start, key=lambda piece: piece.start) - 1
        piece = self._pieces[index] if index >= 0 and self._pieces[index].end >= end else self._latest
        if not (piece.start <= start and end <= piece.end):
            [piece] = fetch(self._file, [(start, min(max(end, start + _LEAST), self._size))])
            self._latest = piece
        self._position = end
        return piece.content[start - piece.start : end - piece.start]
