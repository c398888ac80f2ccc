"""One granularity's metric rows, laid out as series: one for each group and column, over the finished windows."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from limno.findings.rows import Rows
from limno.findings.timeline import Timeline
from limno.profiling.clock import NO_TIME
from limno.spec.profile import ALL_MODELS, TABLE_ROW

_ITEM = {"item": pa.string(), "count": pa.int64()}
_FEW_CELLS = 4_000_000
_CELLS_PER_ROW = 4  # past both, as when a slice's values come and go, the rarest groups are left out


class Group(NamedTuple):
    slice_key: str | None = None
    slice_value: str | None = None
    model_id: str = ALL_MODELS


WHOLE = Group()


class History:
    """Group 0 is the whole table and column 0 is `:table`. A series is numbered group × columns + column.

    Arrays are [series, window]. Those `with_baseline` have the baseline's figure after the last window's.
    """

    def __init__(self, timeline: Timeline, profile: Rows, drift: Rows, model_column: str) -> None:
        self.timeline, self.profile, self.drift, self._model_column = timeline, profile, drift, model_column
        names = profile.texts("column_name")[1]
        self.columns = [TABLE_ROW, *sorted({name for name in names if name} - {TABLE_ROW})]
        places = self._places(profile)
        self.groups = self._commonest_groups(places >= 0)
        self.width = len(self.columns)
        self.rows = self._lay_out(profile, places)
        # A model that the baseline lacks is compared with its rows for all models.
        baseline = self.rows[:, -1].reshape(-1, self.width)
        self.rows[:, -1] = np.where(baseline < 0, baseline[self.across_models], baseline).ravel()

    def with_baseline(self, metric: str, series: np.ndarray | slice = slice(None)) -> np.ndarray:
        return np.asarray(self.profile.numbers(metric)[self.rows[series]])

    def of(self, metric: str, series: np.ndarray | slice = slice(None)) -> np.ndarray:
        return self.with_baseline(metric, series)[:, :-1]

    def drift_of(self, metric: str, series: np.ndarray | slice, *, from_baseline: bool = False) -> np.ndarray:
        return np.asarray(self.drift.numbers(metric)[self._drift_rows[from_baseline][series, :-1]])

    def having(self, metric: str) -> np.ndarray:
        """Return every group's series of the columns that have this metric."""
        return self.series_of(np.flatnonzero(~np.isnan(self.of(metric, slice(self.width))).all(1)))

    def series_of(self, columns: np.ndarray) -> np.ndarray:
        return np.ravel(np.arange(len(self.groups))[:, None] * self.width + columns)

    @cached_property
    def sizes(self) -> np.ndarray:
        """[group, window]: rows."""
        return np.asarray(np.nan_to_num(self.of("count", slice(None, None, self.width))))

    @cached_property
    def age(self) -> np.ndarray:
        """How many windows with rows came before each."""
        has_rows = self.sizes[0] > 0
        return np.asarray(np.cumsum(has_rows) - has_rows)

    @cached_property
    def across_models(self) -> np.ndarray:
        """For each group, the same slice of all models."""
        numbers = {group: number for number, group in enumerate(self.groups)}
        return np.array([numbers.get(group._replace(model_id=ALL_MODELS), numbers[group]) for group in self.groups])

    @cached_property
    def types(self) -> np.ndarray:
        """[column, window], with the baseline: the name of its type, or "" where there is no such column."""
        codes, names = self.profile.texts("data_type")
        return np.asarray(np.array([name or "" for name in names])[np.append(codes, -1)[self.rows[: self.width]]])

    def lists(self, metric: str, rows: np.ndarray) -> tuple[np.ndarray, dict[str, pa.ChunkedArray]]:
        """Return the entries of these rows' lists: whose each is, as an index into `rows`, and their fields."""
        if metric not in self.profile.table.column_names:
            return np.empty(0, np.intp), {name: pa.chunked_array([], kind) for name, kind in _ITEM.items()}
        order = np.argsort(rows, kind="stable")
        column, owners, entries, first = self.profile.table[metric], [np.empty(0, np.intp)], [], 0
        for chunk in column.chunks:  # taking from all chunks at once would first copy them whole
            own = order[slice(*np.searchsorted(rows, [first, first + len(chunk)], sorter=order))]
            taken = chunk.take(rows[own] - first)
            owners.append(np.repeat(own, pc.list_value_length(taken).fill_null(0).to_numpy()))
            entries.append(taken.flatten())
            first += len(chunk)
        fields = pa.chunked_array(entries, column.type.value_type)
        return np.concatenate(owners), {field.name: pc.struct_field(fields, field.name) for field in fields.type}

    @cached_property
    def _drift_rows(self) -> list[np.ndarray]:
        places = self._places(self.drift)
        kinds = (self.drift.equal("drift_type", kind) for kind in ("CONSECUTIVE", "BASELINE"))
        return [self._lay_out(self.drift, np.where(is_kind, places, -1)) for is_kind in kinds]

    def _places(self, rows: Rows) -> np.ndarray:
        """Return each row's window, or -1."""
        starts = np.append(self.timeline.starts, -NO_TIME)
        places = np.searchsorted(starts, rows.starts)
        is_own = (starts[places] == rows.starts) & rows.equal("granularity", self.timeline.granularity)
        return np.where(rows.starts == NO_TIME, len(self.timeline), np.where(is_own, places, -1))

    def _commonest_groups(self, is_own: np.ndarray) -> list[Group]:
        codes, groups = self.profile.groups(self._model_column)
        sightings = np.bincount(codes[is_own], minlength=len(groups))
        found = sorted(
            (-count, group[0] or "", group[1] is None, group[1] or "", group[2], Group(*group))
            for count, group in zip(sightings.tolist(), groups, strict=True)
            if count and group != WHOLE and group[2] is not None  # rows with no model id are judged under *
        )
        cells = max(_FEW_CELLS, _CELLS_PER_ROW * len(codes))
        most = cells // (len(self.columns) * (len(self.timeline) + 1))
        return [WHOLE, *(entry[-1] for entry in sorted(found[:most], key=lambda entry: entry[1:5]))]

    def _lay_out(self, rows: Rows, places: np.ndarray) -> np.ndarray:
        groups = _renumbered(*rows.groups(self._model_column), self.groups)
        columns = _renumbered(*rows.texts("column_name"), self.columns)
        own = np.flatnonzero((places >= 0) & (groups >= 0) & (columns >= 0))
        laid_out = np.full((len(self.groups) * self.width, len(self.timeline) + 1), -1, np.intp)
        laid_out[groups[own] * self.width + columns[own], places[own]] = own
        return laid_out


def _renumbered(codes: np.ndarray, meanings: Sequence[object], wanted: Sequence[object]) -> np.ndarray:
    numbers = {meaning: number for number, meaning in enumerate(wanted)}
    return np.asarray(np.array([numbers.get(meaning, -1) for meaning in meanings], np.intp)[codes])
