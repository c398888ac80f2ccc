"""The rows behind the views of some columns. A report reads them once for all of its columns."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from limno.dashboards.board import Board
from limno.dashboards.conditions import BASELINE_ONLY, WINDOW, Conditions, Starts, among
from limno.dashboards.figures import SERIES_COLOURS
from limno.dashboards.filters import Slice
from limno.dashboards.measures import Measure
from limno.dashboards.reading import MetricTable, Rows
from limno.dashboards.selection import floats
from limno.findings import Metrics, Moment, bands
from limno.findings.timeline import lookback
from limno.lake.arrays import to_numpy
from limno.lake.memory import open_table
from limno.profiling.clock import NO_TIME, time_of
from limno.spec.findings import Finding
from limno.spec.profile import ALL_MODELS, TABLE_ROW

_KEYS_DRAWN = 3  # slicing expressions


class Band(NamedTuple):
    actual: np.ndarray
    low: np.ndarray
    high: np.ndarray


class Scope:
    def __init__(self, board: Board, columns: Sequence[str]) -> None:
        self.board, self._columns = board, columns
        about = {"column_name": among(TABLE_ROW, *columns), "granularity": among(board.granularity, None)}
        self._all = [table.where(about) for table in (board.subject.profile, board.subject.drift)]
        self.profile = self._all[0].only({**board.own, **board.during})
        self.drift = self._all[1].only({**board.own, **board.during, **board.against})
        self._own: dict[tuple[bool, str], Rows] = {}

    def rows_of(self, measure: Measure, column: str) -> Rows:
        if (key := (measure.is_drift, column)) not in self._own:
            self._own[key] = (self.drift if measure.is_drift else self.profile).where({"column_name": among(column)})
        return self._own[key]

    @cached_property
    def findings(self) -> dict[str, list[Finding]]:
        board, found = self.board, {column: list[Finding]() for column in self._columns}
        for each in board.found(board.slice, *found) if len(found) == 1 else board.findings:
            found.get(each.column_name, []).append(each)
        return found

    @cached_property
    def _sides(self) -> Rows:
        """Both sides of the comparison, so that a file which holds both has its quantiles read once."""
        board = self.board
        first, last = board.axis.starts[[board.focus if board.is_by_baseline else max(board.focus - 1, 0), board.focus]]
        return self._all[0].only(
            {
                **board.own,
                "column_name": among(*{*self._columns} - {TABLE_ROW}),
                board.model_column: among(board.model, ALL_MODELS),
                "granularity": among(board.granularity, None),
                WINDOW: Starts(int(first), int(last), board.is_by_baseline),
            }
        )

    def sides(self, column: str) -> dict[str, Rows]:
        """Return a column's row in the window in focus and the one that it is compared with, if any, by name."""
        board, rows = self.board, self._sides.where({"column_name": among(column)})
        sides = {board.window_name(board.focus): rows.where({**board.own, **board.at(board.focus)})}
        if not any(map(len, sides.values())):
            return {}
        if board.is_by_baseline:
            baseline = rows.where({"granularity": among(None), WINDOW: BASELINE_ONLY})
            sides["Baseline"] = baseline.where(board.own) or baseline.where(board.group(board.slice, ALL_MODELS))
        elif board.focus:
            name = board.window_name(board.focus - 1)
            sides[name + " " * (name in sides)] = rows.where({**board.own, **board.at(board.focus - 1)})
        return {name: rows for name, rows in sides.items() if len(rows)}

    @cached_property
    def in_focus(self) -> list[Rows]:
        """The profile and drift rows of every slice in the window in focus."""
        board = self.board
        chosen = {**board.at(board.focus), board.model_column: among(board.model)}
        return [self._all[0].only(chosen), self._all[1].only({**chosen, **board.against})]

    def sliced(self, column: str, *, is_drift: bool) -> dict[str, Rows]:
        """Return the rows of a few slices of a few expressions: the one chosen, those with findings, the largest."""
        board, values = self.board, dict[str, list[str | None]]()
        worst = sorted(self.findings.get(column, ()), key=lambda finding: -finding.score)
        ranked = [board.slice, *(Slice(each.slice_key, each.slice_value) for each in worst), *board.slices]
        for key, value in dict.fromkeys(ranked):
            if key is not None and key != column:
                values.setdefault(key, []).append(value)
        rows = self._sliced[is_drift].where({"column_name": among(column)})
        return {
            key: rows.where({"slice_key": among(key), "slice_value": among(*values[key][:SERIES_COLOURS])})
            for key in list(values)[:_KEYS_DRAWN]
        }

    @cached_property
    def _sliced(self) -> list[Rows]:
        chosen = {**self.board.during, self.board.model_column: among(self.board.model)}
        return [self._all[0].only(chosen), self._all[1].only({**chosen, **self.board.against})]

    def band(self, column: str, metric: str) -> Band | None:
        return self._bands.get((column, metric))

    @cached_property
    def _bands(self) -> dict[tuple[str, str], Band]:
        board = self.board
        if board.finished is None or len(board.axis) < 2:
            return {}
        end, (first, last, _) = board.finished.end, board.axis.span
        history: Conditions = {
            "slice_key": among(None, board.slice.key),
            "slice_value": among(None, board.slice.value),
            board.model_column: among(ALL_MODELS, board.model),
            "granularity": among(board.granularity, None),
            WINDOW: Starts(first - lookback(board.granularity) if board.granularity else NO_TIME, last, True),
        }
        metrics = Metrics(board.spec, *(rows.only(history).as_source() for rows in self._all))
        found = bands(
            metrics,
            Moment(end, lambda *_: min(end, time_of(last + 1))),
            board.granularity,
            self._columns,
            time_of(first - 1),
        )
        own = {"slice_key": board.slice.key, "slice_value": board.slice.value, "model_id": board.model}
        rows = MetricTable("bands", open_table(found)).where({name: among(text) for name, text in own.items()})
        starts, figures = to_numpy(rows.column("start")), [floats(rows.column(name)) for name in Band._fields]
        is_shown = (starts >= first) & (starts <= last)
        return {
            (column, metric): Band(*(board.axis.spread(starts[kept], values[kept]) for values in figures))
            for (column, metric), members in rows.groups("column_name", "metric").items()
            if len(kept := members[is_shown[members]])
        }
