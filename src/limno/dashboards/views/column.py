"""One column: its findings, its values against the comparison, its metrics over time, and its slices."""

from collections import Counter

from limno.dashboards.conditions import among
from limno.dashboards.distributions import histogram, top_values, values_over_time
from limno.dashboards.measures import Measure
from limno.dashboards.page import Chart, View, number, section
from limno.dashboards.scope import Scope
from limno.dashboards.selection import Selection, columns
from limno.dashboards.story import story
from limno.dashboards.trends import split, trend
from limno.dashboards.views.columns import is_time, slice_table
from limno.spec.profile import TABLE_ROW
from limno.stats.columns import Kind

# The rest are folded away, unless they are custom or have findings.
_FIRST = ("avg", "median", "stddev", "avg_size", "percent_null", "distinct_count", "ks_test", "tv_distance")
_FEW_VALUES, _SOME_VALUES = 10, 40  # whole numbers with so many are shown as categories alone, and as well
_INTEGERS = ("tinyint", "smallint", "int", "bigint")


def view(scope: Scope, column: str, *, is_brief: bool = False) -> View:
    """`is_brief` leaves out the metrics that would be folded away."""
    board, rows = scope.board, scope.profile.where({"column_name": among(column)})
    if not len(rows) or column == TABLE_ROW:
        return View(column, empty="The table has no such column in these dates. Choose one from the list.")
    data_type, sides = rows.column("data_type")[int(rows.starts.argmax())].as_py(), scope.sides(column)
    findings = scope.findings[column]
    facts, distinct, flagged = {"Type": data_type}, 0, Counter(finding.metric for finding in findings)
    if sides:
        [now] = Selection(next(iter(sides.values())), columns("count", "percent_null", "distinct_count")).records()
        facts |= {"Values": number(now["count"]), "Nulls": number(now["percent_null"], "%")}
        facts["Distinct"] = number(distinct := now["distinct_count"])
    is_whole = data_type in _INTEGERS
    is_category = data_type in ("string", "boolean") or (is_whole and distinct <= _FEW_VALUES)
    compared = [
        None if is_category else histogram(sides, is_whole=is_whole),
        top_values(sides) if is_category or flagged["frequent_items"] or distinct <= _SOME_VALUES else None,
    ]

    measures = [each for each in board.measures if each.applies_to & Kind.COLUMN]
    first = sorted(
        (each for each in measures if _is_first(each, flagged, data_type)),
        key=lambda each: _FIRST.index(each.path[0]) if each.path[0] in _FIRST else len(_FIRST),
    )

    def chart(measure: Measure) -> Chart | None:
        is_clock = is_time(data_type) and Kind.TIME in measure.applies_to and measure.applies_to & Kind.TEXT == Kind(0)
        return trend(scope, column, measure, f"column.{measure.name}", is_time=is_clock and not measure.inputs)

    charts = {measure: drawn for measure in first if (drawn := chart(measure))}
    rest = [] if is_brief and len(board.axis) > 1 else [chart(each) for each in measures if each not in first]
    has_values = is_category or flagged["frequent_items"]
    values = values_over_time(board.axis, rows, findings) if has_values else None
    against = f"Drift is against {board.comparison}."
    if len(board.axis) == 1:
        over_time = [section("Statistics", *charts.values(), *rest, note=against * (len(sides) > 1))]
    else:
        over_time = [
            section(
                "Over time",
                values,
                *charts.values(),
                has_key=True,
                note=against,
            )
        ]
    moving = [each for each, drawn in charts.items() if drawn.figure and each.is_number]
    lead = max(moving, key=lambda each: (flagged[each.path[0]], each.path[0] != "distinct_count"), default=None)
    sections = [
        section(" against ".join(sides).replace(" Baseline", " the baseline"), *compared),
        *over_time,
        section("Slices side by side", *_by_slice(scope, column, lead), slice_table(scope, column)),
        section("More metrics", *(rest if len(board.axis) > 1 else ()), is_folded=True, note=against),
    ]
    return View(column, sections, story(board, findings) if findings else None, facts, uses_window=True)


def _is_first(measure: Measure, flagged: Counter[str], data_type: str) -> bool:
    name = measure.path[0]
    is_usual = name in _FIRST and not (name == "tv_distance" and data_type in _INTEGERS)
    return measure.inputs is not None or (measure.is_leading and (is_usual or name in flagged))


def _by_slice(scope: Scope, column: str, lead: Measure | None) -> list[Chart | None]:
    if lead is None:
        return []
    return [
        split(scope, rows, "slice_value", lead, f"column.by.{key}", key)
        for key, rows in scope.sliced(column, is_drift=lead.is_drift).items()
    ]
