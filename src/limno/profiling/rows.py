"""From profiled columns to the rows of both tables, comparing each batch with what came before it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from limno.lake.types import spark_name
from limno.profiling.context import Context, Profiled, Summary
from limno.profiling.groups import Groups
from limno.profiling.output import DriftOutput, Produced, ProfileOutput, profile_rows
from limno.profiling.shelf import fetch
from limno.profiling.spans import Wanted
from limno.profiling.tables import WINDOW, Part, take
from limno.stats.change import Change
from limno.stats.columns import Kind
from limno.stats.comparison import Comparison
from limno.stats.kernels import Ints
from limno.stats.metrics import Values, evaluate
from limno.stats.metrics.drift import DELTAS, DISTANCES


class _Pairing(NamedTuple):
    other: Summary
    groups: Ints
    other_groups: Ints
    keys: Mapping[str, Values]


class RowMaker:
    """Takes a span's batches in order, and the same columns of each."""

    def __init__(self, context: Context, granularity: str | None) -> None:
        self._context, self._granularity = context, granularity
        self._profile = ProfileOutput(context.recipe, context.outputs.profile_table, context.budget.rows_per_file)
        self._drift = DriftOutput(context.recipe, context.outputs.drift_table, 8 * context.budget.rows_per_file)
        self._earlier: Summary | None = None
        self.latest: Summary | None = None

    def begin(self, groups: Groups, wanted: Wanted) -> None:
        context = self._context
        self._earlier, self.latest, self._wanted = self.latest, Summary(groups, {}), wanted
        self._keys = self._keys_of(groups)
        self._pairings: list[_Pairing] = []
        if wanted is Wanted.CONTEXT:
            return
        for earlier in (self.latest, self._earlier) if self._granularity else ():
            if earlier:
                self._pair(earlier, groups.following(earlier.groups), "CONSECUTIVE")
        if context.previous_snapshot:
            self._pair(context.previous_snapshot, groups.matching(context.previous_snapshot.groups), "CONSECUTIVE")
        if context.baseline:
            self._pair(context.baseline, groups.matching_baseline(context.baseline.groups), "BASELINE")

    def _keys_of(self, groups: Groups) -> dict[str, Values]:
        context = self._context
        return {
            "window": None if context.log_type == "BASELINE" else groups.windows,
            "log_type": context.log_type,
            "logging_table_commit_version": context.source_version,
            "monitor_version": context.outputs.monitor_version,
            "granularity": self._granularity,
            "slice_key": groups.slice_keys,
            "slice_value": groups.slice_values,
            context.recipe.model_name: groups.models,
            "is_exact": np.ones(len(groups), np.bool_),
            "is_expired": False,
            "is_partial": groups.is_partial,
        }

    def _pair(self, other: Summary, matches: pa.Array, drift_type: str) -> None:
        groups = np.flatnonzero(matches.is_valid())
        if len(groups):
            other_groups = matches.drop_null().to_numpy().astype(np.int64)
            windows = (
                pa.nulls(len(groups), WINDOW) if drift_type == "BASELINE" else other.groups.windows.take(other_groups)
            )
            keys = take(self._keys, groups) | {"window_cmp": windows, "drift_type": drift_type}
            self._pairings.append(_Pairing(other, groups, other_groups, keys))

    def add(self, profiled: Profiled) -> None:
        assert self.latest
        column, size = profiled.column, len(self.latest.groups)
        subject = {
            "column_name": column.name,
            "data_type": None if column.kind is Kind.TABLE else spark_name(column.type),
        }
        if self._wanted is Wanted.ALL:
            self._profile.add(Part(size, self._keys | subject | profiled.values))
        name = column.name.casefold()
        self.latest.columns[name] = profiled = self._for_comparing(profiled)
        for pairing in self._pairings:
            if other := pairing.other.columns.get(name):
                self._drift.add(
                    Part(len(pairing.groups), {**pairing.keys, **subject, **self._compare(profiled, other, pairing)})
                )
        if self._earlier:
            self._earlier.columns.pop(name, None)  # frees its memory for the next column

    def _for_comparing(self, profiled: Profiled) -> Profiled:
        """Drop the large values that no drift metric reads."""
        custom = self._context.recipe.custom
        if custom and custom.drifts_on(profiled.column.name):
            return profiled
        values = {name: value for name, value in profiled.values.items() if name not in ("quantiles", "frequent_items")}
        return replace(profiled, values=values)

    def _compare(self, current: Profiled, other: Profiled, pairing: _Pairing) -> dict[str, Values]:
        kind, groups, other_groups = current.column.kind, pairing.groups, pairing.other_groups
        values = evaluate(DELTAS, kind, Change(current.values, other.values, groups, other_groups))
        both = kind | other.column.kind
        if current.distributions and other.distributions and (both is kind or both in Kind.NUMBER):
            comparison = Comparison(fetch(current.distributions), fetch(other.distributions), groups, other_groups)
            values |= evaluate(DISTANCES, kind if both is kind else Kind.FLOAT, comparison) | {
                "is_exact": comparison.is_exact
            }
        recipe = self._context.recipe
        if recipe.custom and recipe.custom.drifts_on(current.column.name):
            subject = {"column_name": current.column.name}
            sides = [
                Part(len(rows), take(side.values, rows) | subject)
                for side, rows in ((current, groups), (other, other_groups))
            ]
            values |= recipe.custom.drift(*(profile_rows([side], recipe) for side in sides))
        return values

    def close(self) -> tuple[Produced, Produced]:
        return self._profile.close(), self._drift.close()
