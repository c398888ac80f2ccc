"""Some windows' rows, dealt into groups, and what can be measured of each column there."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from limno.lake.times import to_instants
from limno.profiling.groups import CellKeys, Dimension, Groups, cells_of, groups_of
from limno.profiling.quality import Scored, outcomes, quality
from limno.profiling.recipe import Recipe
from limno.profiling.sweep import Rows
from limno.stats.columns import Column, Kind
from limno.stats.description import Description
from limno.stats.distributions import Distributions, Layout
from limno.stats.estimation import Calibration
from limno.stats.kernels import Cells, Flags
from limno.stats.lazy import lazy
from limno.stats.metrics import Values, evaluate
from limno.stats.metrics.profile import PROFILE_METRICS
from limno.stats.observations import Observations
from limno.stats.sortable import sortable

COMPARABLE = Kind.NUMBER | Kind.CATEGORY


@dataclass(frozen=True)
class Profiled:
    """One column in each group of a batch."""

    column: Column
    values: dict[str, Values]
    distributions: Distributions | None = None  # only of the kinds that have distances
    is_thinned: Flags | None = None
    calibration: Calibration | None = None  # only on the baseline's `:table`


class Digest(NamedTuple):
    """Some of one window's rows, reduced to each cell's distinct values. Digests merge into the whole window."""

    cells: CellKeys
    observations: Mapping[str, Sequence[Observations]]


def _deal(rows: Rows, recipe: Recipe) -> tuple[Cells, CellKeys]:
    table = rows.table(recipe.key_columns)
    keys = [recipe.model.values_in(table[recipe.model.path[0]])] if recipe.model else []
    keys += [expression.evaluate(table) for expression in recipe.slices.values()]
    return cells_of(rows.count, rows.windows, [Dimension.of(values, recipe.spec.timezone) for values in keys])


def _to_summarise(rows: Rows, recipe: Recipe, column: Column) -> list[pa.ChunkedArray]:
    if column.kind is Kind.TABLE:
        return outcomes(recipe, rows.table(recipe.model_columns))
    return sortable(column.values_in(rows.column(column.path[0])))


def digest(rows: Rows, recipe: Recipe, columns: Sequence[Column]) -> Digest:
    cells, keys = _deal(rows, recipe)
    layout = Layout.flat(keys.rows)
    observations = {
        column.name: [
            Distributions.of(Observations.of(values, cells), layout).observations()
            for values in _to_summarise(rows, recipe, column)
        ]
        for column in columns
    }
    return Digest(keys, observations)


class Batch:
    def __init__(self, recipe: Recipe, windows: np.ndarray, rows: Rows, digests: Sequence[Digest] = ()) -> None:
        """With `digests`, `rows` are read only for what needs the whole window: model quality and aggregates."""
        self._recipe, self._windows, self._rows, self._digests = recipe, windows, rows, digests
        self.groups, self._layout = self._merge_cells() if digests else self._by_row[1:]

    @lazy
    def _by_row(self) -> tuple[Cells, Groups, Layout]:
        cells, keys = _deal(self._rows, self._recipe)
        return cells, *groups_of(keys, self._windows, self._recipe)

    def _merge_cells(self) -> tuple[Groups, Layout]:
        """Deal the digests' cells as if each were one heavy row, so slices are capped on the whole window's counts."""
        parts = [part.cells for part in self._digests]
        texts = zip(
            *([dimension.texts(dimension.codes) for dimension in part.dimensions] for part in parts), strict=True
        )
        dimensions = [Dimension.of(pa.chunked_array(chunks), self._recipe.spec.timezone) for chunks in texts]
        weights = np.concatenate([part.rows for part in parts])
        cells, keys = cells_of(len(weights), None, dimensions, weights)
        self._merged_cells = np.split(cells, np.cumsum([len(part.rows) for part in parts[:-1]], dtype=np.int64))
        return groups_of(keys, self._windows, self._recipe)

    def _observations(self, column: Column) -> list[Observations]:
        if not self._digests:
            return [
                Observations.of(values, self._by_row[0]) for values in _to_summarise(self._rows, self._recipe, column)
            ]
        parts = [
            [
                replace(observations, cells=cells.take(observations.cells))
                for observations in part.observations[column.name]
            ]
            for part, cells in zip(self._digests, self._merged_cells, strict=True)
        ]
        return [Observations.join(alike) for alike in zip(*parts, strict=True)]

    def profile(self, column: Column, calibration: Calibration | None, *, calibrates: bool) -> Profiled:
        recipe, rows = self._recipe, self._layout.rows[:-1]
        summaries = [Distributions.of(observations, self._layout) for observations in self._observations(column)]
        if column.kind is Kind.TABLE:
            scored = (
                Scored(self._rows.table(recipe.model_columns), self._by_row[0], self._by_row[2])
                if recipe.proba and summaries
                else None
            )
            values, fitted = quality(recipe, self.groups, summaries, rows, scored, calibration, calibrates=calibrates)
            return Profiled(column, {"count": rows, **values, **self._aggregates(column)}, calibration=fitted)
        description = Description(column, summaries, rows, partial(to_instants, zone=recipe.zone))
        values = evaluate(PROFILE_METRICS, column.kind, description) | self._aggregates(column)
        return Profiled(column, values, summaries[0] if column.kind in COMPARABLE else None)

    def _aggregates(self, column: Column) -> dict[str, Values]:
        custom = self._recipe.custom
        if custom is None or not custom.aggregates_on(column.name):
            return {}
        table = self._rows.table(custom.columns_for([column.name]))
        return custom.aggregate(table, [column.name], self._layers, len(self.groups))[column.name]

    @lazy
    def _layers(self) -> list[np.ndarray]:
        cells, _, layout = self._by_row
        members = np.where(layout.members == layout.group_count, -1, layout.members.astype(np.int32))
        return [layer.take(cells) for layer in members.T]
