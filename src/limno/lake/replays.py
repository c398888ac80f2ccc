"""What was lately learnt from Delta logs in object stores, where a replay takes several round trips."""

import threading
from collections import OrderedDict
from collections.abc import Hashable
from typing import NamedTuple

import pyarrow as pa

from limno.lake.metadata import TableMetadata

_MOST_BYTES = 64 << 20


class Replay(NamedTuple):
    version: int
    metadata: TableMetadata
    files: pa.Table | None  # the add actions, if they were asked for

    @property
    def size(self) -> int:
        return 100_000 + (0 if self.files is None else self.files.get_total_buffer_size())


_lock = threading.Lock()
_recent: OrderedDict[Hashable, Replay] = OrderedDict()


def recall(key: Hashable) -> Replay | None:
    with _lock:
        if key in _recent:
            _recent.move_to_end(key)
        return _recent.get(key)


def remember(key: Hashable, replay: Replay) -> None:
    with _lock:
        _recent[key] = replay
        excess = sum(each.size for each in _recent.values()) - _MOST_BYTES
        while excess > 0:
            excess -= _recent.popitem(last=False)[1].size
