"""How good the predictions are: over time, by version, by class, and between groups."""

from collections import Counter

import numpy as np

from limno.dashboards.board import Board
from limno.dashboards.conditions import WINDOW, Starts, among
from limno.dashboards.filters import Slice, shown
from limno.dashboards.lines import lines
from limno.dashboards.measures import Measure
from limno.dashboards.page import Cell, Chart, Grid, Section, View, number, section
from limno.dashboards.scope import Scope
from limno.dashboards.selection import START, Selection, columns, floats, values_at
from limno.dashboards.story import story
from limno.dashboards.trends import by_class, split, trend
from limno.dashboards.views.volume import by_model
from limno.spec.findings import FindingKind
from limno.spec.profile import TABLE_ROW
from limno.stats.metrics.quality import QUALITY_METRICS

_HEADLINES = ("accuracy_score", "mean_average_error")
_MOST_CLASSES, _MOST_GROUPS, _MOST_MODELS = 12, 4, 20


def view(scope: Scope) -> View:
    board, lead = scope.board, headline(scope.board)
    if lead is None:
        return View("Model quality", empty="This is not an inference profile, so it has no model to measure.")
    measures = [each for each in _quality(board) if not each.is_fairness]
    charts = {each: trend(scope, TABLE_ROW, each, f"model.{each.name}") for each in measures}
    findings = [each for each in scope.findings[TABLE_ROW] if each.kind is FindingKind.MODEL_QUALITY]
    judged = board.own_totals.starts[values_at(board.own_totals, lead.path).is_valid().to_numpy(False)]
    judged = judged[judged <= board.axis.starts[board.focus]]  # labels come late, so the window in focus may have none
    place = int(board.axis.places(judged.max())) if len(judged) else None
    slices = [
        split(scope, rows, "slice_value", lead, f"model.by.{key}", key)
        for key, rows in scope.sliced(TABLE_ROW, is_drift=False).items()
    ]
    note = "" if charts[lead] else "No row in these dates has a label, and most measures of quality need one."
    leading = [each for each in measures if each.is_leading and each.is_number]
    sections = [
        section("Over time", *(charts[each] for each in leading), has_key=True, note=note),
        section(
            "By version and slice",
            None if place is None else _versions(board, leading, place),
            by_model(scope, lead, "model.versions"),
            *slices,
        ),
        section(
            "By class",
            None if place is None else _confusion(board, place),
            *(charts[each] for each in measures if each.is_by_class),
        ),
        *_fairness(board),
        section(
            "More metrics",
            *(charts[each] for each in measures if each.is_number and not each.is_leading),
            is_folded=True,
        ),
    ]
    return View("Model quality", sections, story(board, findings) if findings else None, uses_window=True)


def headline(board: Board) -> Measure | None:
    return next((each for each in _quality(board) if each.name in _HEADLINES), None)


def _quality(board: Board) -> list[Measure]:
    names = {metric.name for metric in QUALITY_METRICS[board.spec.problem]}
    return [each for each in board.measures if each.path[0] in names]


def _versions(board: Board, measures: list[Measure], place: int) -> Chart | None:
    """Each version in the last window, up to this one, in which it had at least a tenth of its most rows."""
    if not board.models:
        return None
    models, until = board.models[:_MOST_MODELS], Starts(board.axis.span.first, int(board.axis.starts[place]))
    rows = board.totals.where({**board.own, board.model_column: among(*models), WINDOW: until})
    source = Selection(rows, START | columns(board.model_column, "count") | {each.name: each.path for each in measures})
    counts = floats(source["count"])
    busy = {
        model: own[counts[own] >= counts[own].max() / 10] for (model,), own in rows.groups(board.model_column).items()
    }
    lasts = {model: own[rows.starts[own].argmax()] for model, own in busy.items()}
    kept = [each for each in measures if source[each.name].null_count < len(rows)]
    cells = [
        [
            Cell(shown(model), {"model": model}),
            Cell(board.axis.name(rows.starts[lasts[model]])),
            Cell(number(source["count"][lasts[model]].as_py())),
            *(Cell(number(source[each.name][lasts[model]].as_py(), each.unit)) for each in kept),
        ]
        for model in models
        if model in lasts
    ]
    grid = Grid([board.model_column, "Window", "Rows", *(each.title for each in kept)], cells, frozenset({1}))
    return Chart("model.table", "Each version in its latest busy window", [source], grid=grid, is_wide=True)


def _confusion(board: Board, place: int) -> Chart | None:
    if "confusion_matrix" not in board.subject.profile.source.schema.names:
        return None
    source = Selection(board.own_totals.where(board.at(place)), columns("confusion_matrix"))
    pairs = {
        (each["label"], each["prediction"]): each["count"] for each in source["confusion_matrix"].flatten().to_pylist()
    }
    labelled, sizes = Counter[str](), Counter[str]()
    for (label, prediction), count in pairs.items():
        labelled[label] += count
        sizes[label] += count
        sizes[prediction] += count
    classes = sorted(
        (name for name, _ in sizes.most_common(_MOST_CLASSES)), key=lambda name: (len(name) * name.isdigit(), name)
    )

    def cell(label: str, prediction: str) -> Cell:
        share = (count := pairs.get((label, prediction), 0)) / (labelled[label] or 1)
        return Cell(f"{count:,} ({number(100 * share, '%')})" if count else "0", shade=int(np.ceil(4 * share)))

    rows = [[Cell(f"Label {shown(label)}"), *(cell(label, prediction) for prediction in classes)] for label in classes]
    grid = Grid(["Rows", *(f"Predicted {shown(name)}" for name in classes)], rows)
    more = (
        Cell(f"These are the {len(classes)} commonest of {len(sizes):,} classes.")
        if len(sizes) > len(classes)
        else None
    )
    title, note = f"Confusion matrix, {board.window_name(place)}", "Percentages are of each label's rows."
    return (
        Chart("model.confusion", title, [source], grid=grid, note=note, more=more, is_wide=len(classes) > 3)
        if pairs
        else None
    )


def _fairness(board: Board) -> list[Section]:
    keys = [part.key for part in board.slices if part.key and part.value == "true"]
    sections = []
    for key in sorted(keys, key=lambda key: key != board.slice.key)[:_MOST_GROUPS]:
        rows, charts = board.totals.where(board.group(Slice(key, "true"), board.model)), []
        for measure in (each for each in _quality(board) if each.is_fairness):
            source = Selection(rows, START | {measure.name: measure.path})
            if series := by_class(board.axis, rows, source[measure.name]):
                drawing, note = lines(board.axis, series, ""), measure.doc.removeprefix("Fairness: ")
                drawing["layout"]["yaxis"] |= {
                    "rangemode": "tozero",
                    "zeroline": True,
                    "zerolinecolor": "var(--chart-muted)",
                }
                charts.append(
                    Chart(
                        f"model.{measure.path[0]}", measure.title, [source], drawing, note=note[:1].upper() + note[1:]
                    )
                )
        note = "The rows for which this is true, minus the rest. Zero is parity."
        sections.append(section(f"Fairness: {key}", *charts, note=note))
    return sections
