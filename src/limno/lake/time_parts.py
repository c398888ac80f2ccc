"""The named parts of many texts under one expression, without running it on each of them."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from limno.lake.arrays import from_numpy, to_numpy

_DIGITS_TO_ZERO = bytes.maketrans(b"123456789", b"0" * 9)


class Parts:
    """A column of times has few shapes, such as `00/00/0000`, and each is matched once.

    So the expression must treat all digits alike. It is matched whole, in any case, with spaces around it ignored.
    """

    def __init__(self, text: pa.Array, expression: str) -> None:
        text = text.cast(pa.string())
        _, offsets, data = text.buffers()
        edges = np.frombuffer(offsets, np.int32, len(text) + 1, 4 * text.offset) if len(text) else np.zeros(1, np.int32)
        content = data[int(edges[0]) : int(edges[-1])].to_pybytes() if data else b""
        self._edges = edges - edges[0]
        self._bytes = np.frombuffer(content + b"0", np.uint8)  # never empty
        shapes = _strings(self._edges, content.translate(_DIGITS_TO_ZERO)).dictionary_encode()
        self._shapes = to_numpy(shapes.indices)
        spans = pc.extract_regex_span(shapes.dictionary, rf"(?i)^\s*(?:{expression})\s*$")
        self._spans = dict(zip(spans.type.names, spans.flatten(), strict=True))
        self.is_match = to_numpy(spans.is_valid(), np.bool_)[self._shapes] & to_numpy(text.is_valid(), np.bool_)

    def __contains__(self, name: str) -> bool:
        """Say whether any text has this part."""
        return name in self._spans and bool(self._span(name, 1).any())

    def _span(self, name: str, index: int) -> NDArray[np.int32]:
        """Return a part's start (0) or length (1) in each shape."""
        return to_numpy(pc.list_element(self._spans[name], from_numpy(np.array([index]))[0]), np.int32)

    def is_given(self, name: str) -> NDArray[np.bool_]:
        return (self._span(name, 1) > 0)[self._shapes] if name in self else np.zeros(len(self._shapes), np.bool_)

    def number(self, name: str, default: int = 0, decimals: int | None = None) -> NDArray[np.int64]:
        """Return a part that is digits. With `decimals`, it is a fraction, cut or padded to that many places."""
        values = np.zeros(len(self._shapes), np.int32)
        if name in self:
            starts, lengths = self._edges[:-1] + self._span(name, 0)[self._shapes], self._span(name, 1)
            for place in range(decimals or lengths.max()):
                longer = values * 10 + (self._bytes.take(starts + place, mode="clip") - np.uint8(ord("0")))
                is_there = lengths > place
                values = (
                    longer
                    if is_there.all()
                    else np.where(is_there[self._shapes], longer, values * (10 if decimals else 1))
                )
        return (np.where(self.is_given(name), values, default) if default else values).astype(np.int64)

    def words(self, name: str) -> tuple[list[str], NDArray[np.int64]]:
        """Return a part's distinct texts, and which of them each row has."""
        edges = np.repeat(self._edges[:-1] + self._span(name, 0)[self._shapes], 2)
        edges[1::2] += self._span(name, 1)[self._shapes]
        words = _strings(edges, self._bytes).take(from_numpy(np.arange(0, len(edges), 2))).dictionary_encode()
        return words.dictionary.to_pylist(), to_numpy(words.indices)


def _strings(edges: NDArray[np.int32], content: bytes | NDArray[np.uint8]) -> pa.Array:
    return pa.Array.from_buffers(pa.string(), len(edges) - 1, [None, pa.py_buffer(edges), pa.py_buffer(content)])
