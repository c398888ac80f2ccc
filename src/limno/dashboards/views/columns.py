"""One window as a table: a row for each column or, for one column, a row for each slice."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import Any

from limno.dashboards.axis import Axis
from limno.dashboards.board import Board
from limno.dashboards.conditions import among
from limno.dashboards.filters import Slice
from limno.dashboards.lines import moment
from limno.dashboards.measures import DRIFT, DRIFT_DOC
from limno.dashboards.page import Cell, Chart, Grid, View, number, section
from limno.dashboards.scope import Scope
from limno.dashboards.selection import Selection, columns
from limno.lake.types import arrow_type
from limno.spec.findings import Finding
from limno.spec.profile import TABLE_ROW
from limno.stats.columns import Kind, kind_of

MOST_COLUMNS, _MOST_SLICES = 2000, 40
_FIGURES = columns("data_type", "count", "num_nulls", "percent_null", "distinct_count", "avg", "min", "median", "max")
_HEADINGS = ("Nulls", "Distinct", "Mean", "Lowest", "Median", "Highest", "Drift", "Findings")
Record = dict[str, Any]


def view(scope: Scope) -> View:
    return View("Columns", [section("", column_table(scope.board, "columns.table"))], uses_window=True)


@cache
def kind_named(data_type: str) -> Kind:
    """The fields of a nested type may have any names, so only its first word is read."""
    outer = data_type.partition("<")[0]
    return {"struct": Kind.STRUCT, "array": Kind.COLLECTION, "map": Kind.COLLECTION}.get(outer) or kind_of(
        arrow_type(outer)
    )


def column_table(board: Board, key: str) -> Chart:
    chosen = {**board.at(board.focus), **board.own}
    profile = Selection(board.subject.profile.where(chosen), columns("column_name") | _FIGURES)
    drift = Selection(board.subject.drift.where({**chosen, **board.against}), columns("column_name") | {"drift": DRIFT})
    records = _joined(profile, drift, lambda record: record["column_name"])
    found = _tally(board.findings, lambda finding: finding.column_name)
    names = [name for name in board.columns if name in records and name != TABLE_ROW]
    rows = [
        [
            Cell(name, {"column": name}),
            Cell(records[name]["data_type"] or ""),
            *_cells(records[name], board.axis),
            found.get(name, Cell("")),
        ]
        for name in names[:MOST_COLUMNS]
    ]
    note = f"Drift is against {board.comparison}. Findings are those of all windows shown."
    more = (
        Cell(f"{len(names) - len(rows):,} more columns are in the metric tables.") if len(names) > len(rows) else None
    )
    grid = _filled(["Column", "Type", *_HEADINGS], rows, frozenset({1}))
    title = f"Columns, {board.window_name(board.focus)}"
    return Chart(key, title, [profile, drift], grid=grid, note=note, doc=f"Drift: {DRIFT_DOC}", more=more, is_wide=True)


def slice_table(scope: Scope, column: str) -> Chart | None:
    board, keys = scope.board, columns("slice_key", "slice_value")
    profile, drift = (rows.where({"column_name": among(column)}) for rows in scope.in_focus)
    sources = [Selection(profile, keys | _FIGURES), Selection(drift, keys | {"drift": DRIFT})]
    records = _joined(sources[0], sources[1], lambda record: Slice(record["slice_key"], record["slice_value"]))
    parts = [part for part in board.slices if part in records and part.key != column]
    if not parts:
        return None
    found = _tally(
        board.found(Slice(), column) if board.slice.key else scope.findings[column],
        lambda finding: Slice(finding.slice_key, finding.slice_value),
    )
    kept = sorted(parts, key=lambda part: (part != board.slice, part not in found, -(records[part].get("drift") or 0)))
    kept = [Slice(), *(part for part in parts if part in kept[:_MOST_SLICES])]
    rows = [
        [
            Cell(
                part.label,
                None if part == board.slice else {"slice": part.token},
                is_chosen=part == board.slice and bool(part.key),
            ),
            Cell(number(records[part]["count"] + records[part]["num_nulls"])),
            *_cells(records[part], board.axis),
            found.get(part, Cell("")),
        ]
        for part in kept
    ]
    left = len(parts) + 1 - len(rows)
    more = Cell(f"{left:,} more slices drift less.") if left else None
    title, grid = f"Slices, {board.window_name(board.focus)}", _filled(["Slice", "Rows", *_HEADINGS], rows)
    return Chart("column.slices", title, sources, grid=grid, doc=f"Drift: {DRIFT_DOC}", more=more, is_wide=True)


def _joined(profile: Selection, drift: Selection, key_of: Callable[[Record], Any]) -> dict[Any, Record]:
    drifts = {key_of(record): record for record in drift.records()}
    return {key_of(record): record | drifts.get(key_of(record), {}) for record in profile.records()}


def _cells(record: Record, axis: Axis) -> list[Cell]:
    def ordered(value: float | None) -> str:
        return (
            moment(value, axis) if value is not None and kind_named(record["data_type"]) is Kind.TIME else number(value)
        )

    figures = [number(record["percent_null"], "%"), number(record["distinct_count"]), number(record["avg"])]
    figures += [ordered(record[name]) for name in ("min", "median", "max")]
    return [*map(Cell, figures), Cell(number(record.get("drift"), "%"), bar=record.get("drift"))]


def _tally(findings: Iterable[Finding], key_of: Callable[[Finding], Any]) -> dict[Any, Cell]:
    """Return how many findings each key has, marked with the severity of its worst."""
    ranked = sorted(findings, key=lambda finding: finding.score)
    counts = Counter(map(key_of, ranked))
    return {key_of(each): Cell(f"{counts[key_of(each)]:,}", severity=each.severity) for each in ranked}


def _filled(headings: Sequence[str], rows: Sequence[Sequence[Cell]], texts: frozenset[int] = frozenset()) -> Grid:
    """Leave out the columns that no row has a figure in."""
    kept = [place for place in range(len(headings)) if any(row[place].text not in ("", "–") for row in rows)]
    return Grid([headings[place] for place in kept], [[row[place] for place in kept] for row in rows], texts)
