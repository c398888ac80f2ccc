"""What `limno profile` prints."""

from datetime import tzinfo
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from limno.analysis import Result
from limno.analysis.folder import REPORT
from limno.analysis.summary import headline_rows
from limno.cli.output import Format, say, show
from limno.profiling.clock import left_out, time_of
from limno.spec.findings import Finding
from limno.spec.profile import TABLE_ROW
from limno.spec.text import printable
from limno.spec.words import counted
from limno.stats.columns import Column, Kind

_SHOWN, _ALSO_NAMED = 8, 3
_FEWEST_WINDOWS = 3
_HEADLINE_QUALITY = {"classification": "accuracy_score", "regression": "mean_average_error"}


def show_summary(result: Result, form: Format, out: Path | None) -> None:
    summary = result.summary().to_pylist()
    if form is Format.TABLE:
        windows = _table_rows(result)
        print(printable(_heading(result, windows)), end="\n\n")
        show([_line(row, column, result) for row, column in zip(summary, result.recipe.columns[1:], strict=True)], form)
        if result.recipe.spec.problem:
            print(f"\n{_quality(result, windows)}")
        _show_findings(result)
    else:
        show(summary, form)
    if result.rows_without_time:
        say("\n" + left_out(result.rows_without_time, result.recipe.spec))
    if out:
        profile_rows, drift_rows = result.row_counts
        say(
            f"\nWrote {out / 'profile_metrics'} ({counted(profile_rows, 'row')}) "
            f"and {out / 'drift_metrics'} ({counted(drift_rows, 'row')})."
        )
        if (out.expanduser() / REPORT).exists():
            say(f"The report is {out / REPORT}.")


def _table_rows(result: Result) -> list[dict[str, Any]]:
    problem = result.recipe.spec.problem
    rows = headline_rows(result.recipe, result.profile_source, [_HEADLINE_QUALITY[problem]] if problem else [])
    return list(rows.filter(pc.equal(rows["column_name"], TABLE_ROW)).to_pylist())


def _heading(result: Result, windows: list[dict[str, Any]]) -> str:
    spec = result.recipe.spec
    heading = (
        f"{result.source_name}: {counted(result.rows, 'row')}, {counted(len(result.recipe.columns) - 1, 'column')}"
    )
    if spec.granularities and windows:
        first, last = (_when(windows[index]["window"]["start"], result) for index in (0, -1))
        heading += (
            f", {counted(len(windows), 'window')} of {spec.granularities[0]} from {first} to {last} ({spec.timezone})"
        )
    return heading + (f", sliced by {', '.join(spec.slices)}" if spec.slices else "")


def _line(row: dict[str, Any], column: Column, result: Result) -> dict[str, Any]:
    spec = result.recipe.spec
    extremes: dict[str, object] = {end: _rounded(row[end]) for end in ("min", "max")}
    if column.kind is Kind.TIME:
        extremes = {end: _time_text(row[end], column, result.recipe.zone) for end in extremes}
    return {
        "column": row["column_name"],
        "type": row["data_type"] if len(row["data_type"]) <= 20 else row["data_type"].partition("<")[0],
        "null %": _rounded(row["percent_null"], 3),
        "distinct/window" if spec.time else "distinct": row["distinct_count"],
        "mean": _rounded(row["avg"]),
        **extremes,
    }


def _show_findings(result: Result) -> None:
    """The worst few, and of several in one window and of one kind only the worst, since they tend to share a cause."""
    found = sorted((each for own in result.judgements for each in own.findings), key=lambda each: -each.score)
    judged = sum(len(judgement.timeline) for judgement in result.judgements)
    if not found:
        has_reference = judged > _FEWEST_WINDOWS or (judged and result.has_baseline)
        hint = "Findings need a few finished windows (--time), or a --baseline, to compare with."
        print(f"\nNo findings in {counted(judged, 'finished window')}." if has_reference else f"\n{hint}")
        return
    causes: dict[object, list[Finding]] = {}
    for each in found:
        kind = each.kind if judged > 1 else (each.kind, each.column_name)
        causes.setdefault((each.granularity, each.window, kind), []).append(each)
    windows = len({(each.granularity, each.window) for each in found})
    worst = " The worst:" if len(causes) > _SHOWN else ""
    print(f"\n{counted(len(found), 'finding')} in {windows:,} of {counted(judged, 'finished window')}.{worst}")
    for first, *rest in list(causes.values())[:_SHOWN]:
        names = ", ".join(each.column_name for each in rest[:_ALSO_NAMED])
        more = f" and {len(rest) - _ALSO_NAMED:,} more" if len(rest) > _ALSO_NAMED else ""
        when = f"{first.when(result.recipe.spec.timezone)}  " if first.granularity else ""
        print(printable(f"  {when}{first.severity:<6}  {first.message}" + (f" Also {names}{more}." if rest else "")))


def _quality(result: Result, windows: list[dict[str, Any]]) -> str:
    metric = _HEADLINE_QUALITY[result.recipe.spec.problem or ""]
    scored = [window for window in windows if window[metric] is not None]
    if not scored:
        return "No row has both a label and a prediction, so model quality is not known yet."
    name, worse = ("Accuracy", min) if metric == "accuracy_score" else ("Mean absolute error", max)
    if len(scored) == 1:
        return f"{name}: {scored[0][metric]:.4g}."
    latest, worst = (
        f"{window[metric]:.4g} on {_when(window['window']['start'], result)}"
        for window in (scored[-1], worse(scored, key=lambda window: window[metric]))
    )
    return f"{name}: latest {latest}, worst {worst}."


def _rounded(number: float | None, digits: int = 5) -> float | int | None:
    if number is not None and 10**digits <= abs(number) < 1e15:
        return round(number)
    return number and float(f"{number:.{digits}g}")


def _when(start: Any, result: Result) -> str:
    is_short = result.recipe.spec.granularities[0].endswith(("minutes", "hour"))
    return str(start.astimezone(result.recipe.zone).isoformat(" ")[: 16 if is_short else 10])


def _time_text(seconds: float | None, column: Column, zone: tzinfo) -> str | None:
    if seconds is None:
        return None
    time = time_of(int(seconds * 1e6))
    time = time.astimezone(zone) if 1 < time.year < 9999 else time  # the ends of the calendar have no room for a zone
    return time.isoformat(" ")[: 10 if pa.types.is_date(column.type) else 16]
