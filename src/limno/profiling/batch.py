"""Some windows' rows, dealt into groups, and what can be measured of each column there."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from limno.lake.times import to_instants
from limno.profiling.groups import CellKeys, Dimension, Groups, cells_of, groups_of
from limno.profiling.recipe import Recipe
from limno.profiling.sweep import Rows
from limno.stats import probabilities
from limno.stats.classification import Classification
from limno.stats.columns import Column, Kind
from limno.stats.description import Description
from limno.stats.distributions import Distributions, Layout
from limno.stats.kernels import Cells, Flags
from limno.stats.lazy import lazy
from limno.stats.metrics import Values, evaluate
from limno.stats.metrics.profile import PROFILE_METRICS
from limno.stats.metrics.quality import QUALITY_METRICS
from limno.stats.observations import Observations
from limno.stats.regression import Regression
from limno.stats.sortable import sortable

COMPARABLE = Kind.NUMBER | Kind.CATEGORY


@dataclass(frozen=True)
class Profiled:
    """One column in each group of a batch."""

    column: Column
    values: dict[str, Values]
    distributions: Distributions | None = None  # only of the kinds that have distances
    is_thinned: Flags | None = None


class Digest(NamedTuple):
    """Some of one window's rows, reduced to each cell's distinct values. Digests merge into the whole window."""

    cells: CellKeys
    observations: Mapping[str, Sequence[Observations]]


def _deal(rows: Rows, recipe: Recipe) -> tuple[Cells, CellKeys]:
    table = rows.table(recipe.key_columns)
    keys = [recipe.model.values_in(table[recipe.model.path[0]])] if recipe.model else []
    keys += [expression.evaluate(table) for expression in recipe.slices.values()]
    return cells_of(rows.count, rows.windows, [Dimension.of(values, recipe.spec.timezone) for values in keys])


def _read(rows: Rows, column: Column) -> pa.ChunkedArray:
    return column.values_in(rows.column(column.path[0]))


def digest(rows: Rows, recipe: Recipe, columns: Sequence[Column]) -> Digest:
    cells, keys = _deal(rows, recipe)
    layout = Layout.flat(keys.rows)
    observations = {
        column.name: [
            Distributions.of(Observations.of(values, cells), layout).observations()
            for values in sortable(_read(rows, column))
        ]
        for column in columns
        if column.kind is not Kind.TABLE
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
            return [Observations.of(values, self._by_row[0]) for values in sortable(_read(self._rows, column))]
        parts = [
            [
                replace(observations, cells=cells.take(observations.cells))
                for observations in part.observations[column.name]
            ]
            for part, cells in zip(self._digests, self._merged_cells, strict=True)
        ]
        return [Observations.join(alike) for alike in zip(*parts, strict=True)]

    def profile(self, column: Column) -> Profiled:
        rows = self._layout.rows[:-1]
        if column.kind is Kind.TABLE:
            return Profiled(column, {"count": rows, **self._quality(), **self._aggregates(column)})
        summaries = [Distributions.of(observations, self._layout) for observations in self._observations(column)]
        description = Description(column, summaries, rows, partial(to_instants, zone=self._recipe.zone))
        values = evaluate(PROFILE_METRICS, column.kind, description) | self._aggregates(column)
        return Profiled(column, values, summaries[0] if column.kind in COMPARABLE else None)

    def _quality(self) -> dict[str, Values]:
        recipe = self._recipe
        if recipe.prediction is None:
            return {}
        cells, _, layout = self._by_row
        predictions = _read(self._rows, recipe.prediction)
        labels = _read(self._rows, recipe.label) if recipe.label else None
        model: Regression | Classification
        if recipe.spec.problem == "regression":
            model = Regression(predictions, labels, cells, layout)
        else:
            boolean = [text for text, expression in recipe.slices.items() if pa.types.is_boolean(expression.type)]
            model = Classification.of(
                predictions, labels, self._scores(), cells, layout, self.groups.counterparts(boolean)
            )
        with np.errstate(invalid="ignore", over="ignore"):  # infinite predictions leave some scores undefined
            return evaluate(QUALITY_METRICS[recipe.spec.problem], Kind.TABLE, model)

    def _scores(self) -> probabilities.Scores | None:
        columns = {column.name: _read(self._rows, column) for column in self._recipe.proba}
        if len(columns) != 1:
            return probabilities.column_per_class(columns) if columns else None
        (values,) = columns.values()
        if pa.types.is_map(values.type):
            return probabilities.map_by_class(values)
        return probabilities.one_number(values, self._recipe.spec.positive)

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
