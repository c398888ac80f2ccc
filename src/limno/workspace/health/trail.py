"""All that scans have learned of one table, and its stored form."""

import json
import zlib
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from limno.errors import InvalidState
from limno.forecast.calendar import DAY
from limno.forecast.spread import Floats
from limno.health.clock import HOUR
from limno.health.days import MEMORY_DAYS
from limno.health.history import ARRAYS, TALLY_ARRAYS, History, Tally
from limno.lake.metadata import TableMetadata

_FORMAT = 1
_MOST_ENTRIES = 30_000  # before old commits are merged
_DETAILED_DAYS = 42  # freshness looks five weeks back


@dataclass(frozen=True)
class Trail:
    metadata: TableMetadata
    mark: tuple[int, ...] = (-1,)  # the version read up to, then its log file's size and time
    history: History = field(default_factory=History)
    jobs: list[tuple[float, dict[str, Any]]] = field(default_factory=list)  # named by commits, with their times
    tally_version: int = -1
    tally_settings: list[Any] | None = None  # the time option, the segments and the zone that the tally is for
    tally_error: str | None = None

    @property
    def version(self) -> int:
        return self.mark[0]


def pack(trail: Trail) -> bytes:
    history, tally = trail.history, trail.history.tally
    arrays = [getattr(history, name) for name in ARRAYS] + [getattr(tally, name) for name in TALLY_ARRAYS]
    metadata = trail.metadata
    header = {
        "format": _FORMAT,
        "metadata": [metadata.id, metadata.schema_json, list(metadata.partition_columns), dict(metadata.properties)],
        "trail": {name: value for name, value in vars(trail).items() if name not in ("metadata", "history")},
        "columns": history.columns,
        "tally": [tally.time_column, tally.is_date, tally.labels],
        "shapes": [array.shape for array in arrays],
    }
    parts = [json.dumps(header).encode(), b"\n", *(array.astype("<f8").tobytes() for array in arrays)]
    return zlib.compress(b"".join(parts), 1)


def unpack(packed: bytes) -> Trail:
    text, _, data = zlib.decompress(packed).partition(b"\n")
    header = json.loads(text)
    if header["format"] != _FORMAT:
        raise InvalidState("This table's history was stored by a newer Limno. Upgrade Limno to use it.")
    numbers, arrays = np.frombuffer(data, "<f8"), []
    for shape in header["shapes"]:
        size = shape[0] * (shape[1] if shape[1:] else 1)
        arrays.append(numbers[:size].reshape(shape))
        numbers = numbers[size:]
    time_column, is_date, labels = header["tally"]
    tally = Tally(time_column, is_date, tuple(labels), *arrays[len(ARRAYS) :])
    history = History(**dict(zip(ARRAYS, arrays, strict=False)), columns=tuple(header["columns"]), tally=tally)
    return Trail(
        TableMetadata(*header["metadata"]),
        history=history,
        **header["trail"] | {"mark": tuple(header["trail"]["mark"])},
    )


def thinned(history: History) -> History:
    """Bound a busy table's history: merge commits by five minutes after a day, and by the hour after six weeks."""
    if len(history.times) > _MOST_ENTRIES:
        buckets = _buckets(history.times, history.times[-1], 300, HOUR)
        first = np.searchsorted(history.times, history.times[-1] - MEMORY_DAYS * DAY)
        starts = first + np.flatnonzero(np.diff(buckets[first:], prepend=-np.inf))
        lasts = np.append(starts[1:], len(buckets)) - 1
        sums: dict[str, Any] = {
            name: np.add.reduceat(getattr(history, name), starts) for name in ("new", "written", "nulls")
        }
        kept: dict[str, Any] = {name: getattr(history, name)[lasts] for name in ("times", "totals", "versions")}
        history = replace(history, **sums, **kept)
    tally = history.tally
    if len(tally.committed) > _MOST_ENTRIES * 10:
        buckets = _buckets(tally.committed, tally.committed[-1], HOUR, DAY)
        keys = np.column_stack([buckets, tally.segment, np.nan_to_num(tally.newest // DAY, nan=-1e9)])
        groups = np.unique(keys, axis=0, return_inverse=True)[1]
        order = np.argsort(groups, kind="stable")
        starts = np.flatnonzero(np.diff(groups[order], prepend=-1))
        ways = {"committed": np.maximum, "segment": np.maximum, "newest": np.maximum, "net": np.add, "new": np.add}
        merged = {name: way.reduceat(getattr(tally, name)[order], starts) for name, way in ways.items()}
        by_time = np.argsort(merged["committed"], kind="stable")
        in_order: dict[str, Any] = {name: array[by_time] for name, array in merged.items()}
        history = replace(history, tally=replace(tally, **in_order))
    return history


def _buckets(times: Floats, last: float, recent: int, old: int) -> Floats:
    age = last - times
    return np.where(
        age < DAY, times, np.where(age < _DETAILED_DAYS * DAY, times // recent * recent, times // old * old)
    )
