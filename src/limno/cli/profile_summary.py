"""What `limno profile` prints."""

from datetime import tzinfo
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from limno.analysis import Result
from limno.analysis.summary import headline_rows
from limno.cli.output import Format, say, show
from limno.profiling.clock import left_out, time_of
from limno.spec.profile import TABLE_ROW
from limno.spec.text import printable
from limno.spec.words import counted
from limno.stats.columns import Column, Kind

_SHORT_NAMES = {"population_stability_index": "PSI", "js_distance": "JS"}
_HEADLINE_QUALITY = {"classification": "accuracy_score", "regression": "mean_average_error"}


def show_summary(result: Result, form: Format, out: Path | None) -> None:
    summary = result.summary().to_pylist()
    if form is Format.TABLE:
        windows = _table_rows(result)
        print(printable(_heading(result, windows)), end="\n\n")
        show([_line(row, column, result) for row, column in zip(summary, result.recipe.columns[1:], strict=True)], form)
        if result.recipe.spec.problem:
            print(f"\n{_quality(result, windows)}")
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
    line = {
        "column": row["column_name"],
        "type": row["data_type"] if len(row["data_type"]) <= 20 else row["data_type"].partition("<")[0],
        "null %": _rounded(row["percent_null"], 3),
        "distinct/window" if spec.time else "distinct": row["distinct_count"],
        "mean": _rounded(row["avg"]),
        **extremes,
    }
    if result.drift_source.fragments:
        drift = row["drift_metric"] and f"{_SHORT_NAMES[row['drift_metric']]} {row['max_drift']:.2f}"
        when = (
            f" on {_when(row['max_drift_window'], result)}" if drift and spec.time and row["max_drift"] >= 0.005 else ""
        )
        line["largest drift"] = drift and drift + when
    return line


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
