"""The round for tables that are not in time order: files that span many windows are read once and partitioned."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import pyarrow as pa

from limno.lake.source import Fragment, Location
from limno.profiling.budget import Budget
from limno.profiling.clock import Clock
from limno.profiling.executor import Executor
from limno.profiling.scratch import read_batches, write_batches
from limno.profiling.spans import Piece, Span
from limno.profiling.sweep import ByWindow

_BYTES_PER_TASK = 150_000_000  # of rows in memory, unless one fragment is more
_ROWS_PER_PARTITION = 250_000  # over all files


@dataclass(frozen=True)
class SpilledFragment:
    places: Mapping[str, tuple[Location, int]]  # each column's file, and its position there
    batch: int
    rows: int
    size: int = 0  # the source's bytes are counted already

    def read(self, columns: Sequence[str], *, dictionaries: bool = False) -> pa.Table:
        positions: dict[Location, list[int]] = {}
        for file, position in map(self.places.__getitem__, columns):
            positions.setdefault(file, []).append(position)
        batches = [read_batches(file, [self.batch], sorted(own))[0] for file, own in positions.items()]
        found = {name: batch[name] for batch in batches for name in batch.schema.names}
        return pa.table([found[name] for name in columns], list(columns))

    def bounds(self, column: str | tuple[str, ...]) -> None:
        return None


@dataclass(frozen=True)
class Partition:
    fragments: Sequence[Fragment]
    slabs: Sequence[Sequence[str]]  # the columns, in groups that fit in memory
    span: Span
    clock: Clock
    folder: Location


def in_time_order(span: Span, clock: Clock, budget: Budget, folder: Location, executor: Executor) -> Span:
    """Return the span with pieces that a sweep can read without holding much of later windows."""
    wide, row_bytes = [piece for piece in span.pieces if not piece.is_whole], budget.width(budget.widths)
    # A fragment is always read whole, two may meet in one window, and the next window is read soon anyway.
    soon = min(span.windows["rows"].max(), budget.unsplit_rows)
    if not wide or span.most_held() <= budget.carried / row_bytes + soon + 2 * max(
        piece.fragment.rows for piece in wide
    ):
        return span
    room, tasks = min(_BYTES_PER_TASK, budget.working // 2), []
    task_of = np.cumsum([piece.fragment.rows for piece in wide]) * row_bytes // room
    for task in np.unique(task_of):
        fragments = [wide[index].fragment for index in np.flatnonzero(task_of == task).tolist()]
        slab_of = (
            np.cumsum(list(budget.widths.values())) * sum(part.rows for part in fragments) // (budget.working // 2)
        )
        slabs = [
            [name for name, own in zip(budget.widths, slab_of, strict=True) if own == slab]
            for slab in np.unique(slab_of)
        ]
        tasks.append(Partition(fragments, slabs, replace(span, pieces=()), clock, folder))
    spilled = [piece for pieces in executor.map(_partition, tasks, "Sorting rows by window") for piece in pieces]
    return replace(span, pieces=[*(piece for piece in span.pieces if piece.is_whole), *spilled])


def _partition(task: Partition) -> list[Piece]:
    windows, places = task.span.windows, dict[str, tuple[Location, int]]()
    ends = np.cumsum(windows["rows"])
    is_first = np.diff((ends - windows["rows"]) // _ROWS_PER_PARTITION, prepend=-1) > 0
    edges = [*np.flatnonzero(is_first | (windows["rows"] >= _ROWS_PER_PARTITION)).tolist(), len(windows)]
    for slab in task.slabs:
        rows = ByWindow.read(task.fragments, slab, task.span, task.clock)
        rows = rows._replace(table=pa.table([_compact(rows.table[name]) for name in slab], list(slab)))
        filled = [(first, stop) for first, stop in pairwise(edges) if rows.offsets[first] < rows.offsets[stop]]
        if not filled:
            return []
        file = write_batches(task.folder, (rows.between(*own).to_batches()[0] for own in filled))
        places |= {name: (file, position) for position, name in enumerate(slab)}
    sizes = [int(rows.offsets[stop] - rows.offsets[first]) for first, stop in filled]
    return [
        Piece(SpilledFragment(places, batch, size), int(windows["start"][first]), int(windows["start"][stop - 1]), size)
        for batch, ((first, stop), size) in enumerate(zip(filled, sizes, strict=True))
    ]


def _compact(column: pa.ChunkedArray) -> pa.Array:
    """A file has one dictionary for each column, which every partition must load: so it has to be small."""
    if pa.types.is_dictionary(column.type) and sum(len(chunk.dictionary) for chunk in column.chunks) > len(column) / 20:
        column = column.cast(pa.string())
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
