"""The round for tables that are not in time order: files that span many windows are read once and partitioned."""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa

from limno.errors import LimnoError
from limno.lake.source import Fragment
from limno.profiling.clock import Clock
from limno.profiling.executor import Threads
from limno.profiling.spans import Piece, Span
from limno.profiling.sweep import ByWindow

_VALUES_PER_TASK = 16_000_000
_ROWS_PER_PARTITION = 250_000  # over all files


@dataclass(frozen=True)
class SpilledFragment:
    path: str
    batch: int
    rows: int
    size: int = 0  # the source's bytes are counted already

    def read(self, columns: Sequence[str], *, dictionaries: bool = False) -> pa.Table:
        with pa.memory_map(self.path) as file:
            return pa.Table.from_batches([pa.ipc.open_file(file).get_batch(self.batch).select(columns)])

    def bounds(self, column: str | tuple[str, ...]) -> None:
        return None


@dataclass(frozen=True)
class Partition:
    fragments: Sequence[Fragment]
    columns: Sequence[str]
    span: Span
    clock: Clock
    folder: Path


def in_time_order(
    span: Span, columns: Sequence[str], clock: Clock, most_held: int, folder: Path, executor: Threads
) -> Span:
    """Return the span with pieces that a sweep can read while holding about `most_held` values of later windows."""
    wide = [piece for piece in span.pieces if piece.first < piece.last]
    starts = span.windows["start"]
    rows = np.array([piece.rows for piece in wide], np.float64)
    firsts, lasts = np.searchsorted(starts, [[piece.first for piece in wide], [piece.last for piece in wide]])
    held = np.cumsum(np.bincount(firsts, rows, len(starts)) - np.bincount(lasts, rows, len(starts)))
    # What the next window needs has to be read soon anyway, and one fragment is always read whole.
    allowed = most_held / len(columns) + 2 * span.windows["rows"].max() + rows.max(initial=0)
    if held.max() <= allowed:
        return span
    task_of = np.cumsum([piece.fragment.rows for piece in wide]) * len(columns) // _VALUES_PER_TASK
    tasks = [
        Partition(
            [wide[index].fragment for index in np.flatnonzero(task_of == task)],
            columns,
            replace(span, pieces=()),
            clock,
            folder,
        )
        for task in np.unique(task_of)
    ]
    spilled = [piece for pieces in executor.map(_partition, tasks, "Sorting rows by window") for piece in pieces]
    return replace(span, pieces=[*(piece for piece in span.pieces if piece.first == piece.last), *spilled])


def _partition(task: Partition) -> list[Piece]:
    rows = ByWindow.read(task.fragments, task.columns, task.span, task.clock)
    rows = rows._replace(table=pa.table([_compact(column) for column in rows.table.columns], rows.table.column_names))
    windows, path, pieces = task.span.windows, str(task.folder / f"{uuid.uuid4().hex}.arrow"), list[Piece]()
    partition_of = (np.cumsum(windows["rows"]) - windows["rows"]) // _ROWS_PER_PARTITION
    try:
        with pa.ipc.new_file(path, rows.table.schema) as writer:
            for first, stop in pairwise([*np.flatnonzero(np.diff(partition_of, prepend=-1)), len(windows)]):
                for batch in rows.between(first, stop).to_batches():
                    if batch.num_rows:
                        writer.write_batch(batch)
                        fragment = SpilledFragment(path, len(pieces), batch.num_rows)
                        earliest, latest = windows["start"][[first, stop - 1]].tolist()
                        pieces.append(Piece(fragment, earliest, latest, batch.num_rows))
    except OSError as error:
        raise LimnoError(
            f"The table is not in time order, and sorting it in {task.folder.parent} failed: {error}. "
            "Set TMPDIR to a folder with room for the table uncompressed."
        ) from None
    return pieces


def _compact(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """A file has one dictionary for each column, which every partition must load: so it has to be small."""
    if not pa.types.is_dictionary(column.type):
        return column
    is_small = sum(len(chunk.dictionary) for chunk in column.chunks) < len(column) / 20
    return column.unify_dictionaries() if is_small else column.cast(pa.string())
