"""One column: its findings, its values against the comparison, its metrics over time, and its slices."""

from collections import Counter

from limno.dashboards.conditions import among
from limno.dashboards.distributions import histogram, top_values, values_over_time
from limno.dashboards.measures import Measure
from limno.dashboards.page import Chart, Section, View, number, section
from limno.dashboards.scope import Scope
from limno.dashboards.selection import Selection, columns
from limno.dashboards.story import story
from limno.dashboards.trends import split, trend
from limno.dashboards.views.columns import kind_named, slice_table
from limno.spec.profile import TABLE_ROW
from limno.stats.columns import Kind

# The rest are folded away, unless they are custom or have findings.
_FIRST = ("avg", "median", "stddev", "avg_size", "percent_null", "distinct_count", "ks_test", "tv_distance")
_FEW_VALUES, _SOME_VALUES = 10, 40  # whole numbers with so many are shown as categories alone, and as well


def view(scope: Scope, column: str, *, is_brief: bool = False) -> View:
    """`is_brief` leaves out the metrics that would be folded away."""
    board, rows = scope.board, scope.profile.where({"column_name": among(column)})
    if not len(rows) or column == TABLE_ROW:
        return View(column, empty="The table has no such column in these dates. Choose one from the list.")
    data_type, sides = rows.column("data_type")[int(rows.starts.argmax())].as_py(), scope.sides(column)
    facts, distinct, findings = {"Type": data_type}, 0, scope.findings[column]
    if sides:
        [now] = Selection(next(iter(sides.values())), columns("count", "percent_null", "distinct_count")).records()
        distinct = now["distinct_count"]
        facts |= {
            "Values": number(now["count"]),
            "Nulls": number(now["percent_null"], "%"),
            "Distinct": number(distinct),
        }
    kind, has_named_values = kind_named(data_type), any(each.category is not None for each in findings)
    is_category = kind in Kind.CATEGORY and (kind is not Kind.INTEGER or distinct <= _FEW_VALUES)
    values = values_over_time(board.axis, rows, findings) if is_category or has_named_values else None
    sections = _metrics(scope, column, kind, values, is_brief)
    compared = section(
        " against ".join(sides).replace(" Baseline", " the baseline"),
        histogram(sides, is_whole=kind is Kind.INTEGER) if kind in Kind.NUMBER and not is_category else None,
        top_values(sides) if is_category or has_named_values or distinct <= _SOME_VALUES else None,
    )
    return View(column, [compared, *sections], story(board, findings) if findings else None, facts, uses_window=True)


def _metrics(scope: Scope, column: str, kind: Kind, values: Chart | None, is_brief: bool) -> list[Section]:
    board, flagged = scope.board, Counter(finding.metric for finding in scope.findings[column])
    measures = [each for each in board.measures if kind in each.applies_to]
    first = sorted(
        (each for each in measures if _is_first(each, flagged, kind)),
        key=lambda each: _FIRST.index(each.path[0]) if each.path[0] in _FIRST else len(_FIRST),
    )

    def chart(measure: Measure) -> Chart | None:
        is_clock = kind is Kind.TIME and Kind.TEXT not in measure.applies_to  # not a count or a share, as all have
        return trend(scope, column, measure, f"column.{measure.name}", is_time=is_clock)

    charts = {measure: drawn for measure in first if (drawn := chart(measure))}
    rest = (chart(each) for each in measures if each not in first)
    moving = [each for each, drawn in charts.items() if drawn.figure and each.is_number]
    lead = max(moving, key=lambda each: (flagged[each.path[0]], each.path[0] != "distinct_count"), default=None)
    slices = section("Slices side by side", *_by_slice(scope, column, lead), slice_table(scope, column))
    if len(board.axis) == 1:
        note = f"Distances, tests and changes are against {board.comparison}." * board.is_by_baseline
        return [section("Statistics", *charts.values(), *rest, note=note), slices]
    return [
        section("Over time", values, *charts.values(), has_key=True),
        slices,
        section("More metrics", *(() if is_brief else rest), is_folded=True),
    ]


def _is_first(measure: Measure, flagged: Counter[str], kind: Kind) -> bool:
    name = measure.path[0]
    is_usual = name in _FIRST and not (name == "tv_distance" and kind is Kind.INTEGER)
    return measure.inputs is not None or (measure.is_leading and (is_usual or name in flagged))


def _by_slice(scope: Scope, column: str, lead: Measure | None) -> list[Chart | None]:
    if lead is None:
        return []
    return [
        split(scope, rows, "slice_value", lead, f"column.by.{key}", key)
        for key, rows in scope.sliced(column, is_drift=lead.is_drift).items()
    ]
