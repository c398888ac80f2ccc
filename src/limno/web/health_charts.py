"""A table's freshness and row counts against what was expected of them, as scans would have seen it."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from markupsafe import Markup

from limno.dashboards import figures
from limno.spec.verdicts import Verdict
from limno.web.words import duration, number
from limno.workspace.session import Session
from limno.workspace.store import now

USUAL_DAYS = 14
_STEPS = 180  # scans replayed: about hourly over a week, and twice a day over 90 days


def health_charts(lake: Session, table: str, days: int) -> dict[str, Markup]:
    """Return the charts that have something to show, by the name of their check."""
    end, step = now(), timedelta(days=days) // _STEPS
    reports = lake.health.backtest(table, end - step * _STEPS, end, f"{step.total_seconds():.0f}s")
    verdicts = [report.verdict for report in reports]
    drawn = {
        "freshness": _freshness(verdicts),
        "daily_row_count": _daily_rows(verdicts),
        "total_row_count": _total_rows(verdicts),
    }
    return {check: chart for check, chart in drawn.items() if chart}


def _freshness(verdicts: Sequence[Verdict]) -> Markup | None:
    seen = [(each.at, last, each.freshness) for each in verdicts if (last := each.freshness.last_commit)]
    if len(seen) < 3:
        return None
    waits = [(at - last).total_seconds() for at, last, _ in seen]
    limits = [(each.deadline - last).total_seconds() if each.deadline else float("nan") for _, last, each in seen]
    unit, seconds = ("days", 86_400) if max(waits) > 4 * 86_400 else ("h", 3600) if max(waits) > 5400 else ("min", 60)
    # One mark for each silence, where it was longest.
    stale = {last: (at, wait) for (at, last, each), wait in zip(seen, waits, strict=True) if each.status == "Unhealthy"}
    traces = [
        *figures.band([0] * len(seen), [limit / seconds for limit in limits], name="Allowed"),
        figures.line("Since the last commit", [wait / seconds for wait in waits], mode="lines"),
        *_marks("Stale", [(at, wait / seconds, f"No commit for {duration(wait)}") for at, wait in stale.values()]),
    ]
    axis = {"ticksuffix": f" {unit}", "rangemode": "tozero", "hoverformat": ".1f"}
    figure = figures.over_time(traces, x=figures.clock_times((at for at, _, _ in seen), UTC), yaxis=axis)
    return figures.embed(figure, f"Time since the last commit against the time allowed. Stale spells: {len(stale)}.")


def _daily_rows(verdicts: Sequence[Verdict]) -> Markup | None:
    # A day is placed at its end, which is near the load that it counts.
    days = {
        (each.day_start + timedelta(days=1)).date(): (min(each.day_start + timedelta(days=1), each.at), each.daily)
        for each in verdicts
        if each.day_start and each.daily.value is not None
    }
    if not days:
        return None
    times, measures = zip(*sorted(days.values(), key=lambda day: day[0]), strict=True)
    odd = [
        (at, each.value, f"{number(each.value)} rows; expected {number(each.low)} to {number(each.high)}")
        for at, each in zip(times, measures, strict=True)
        if each.status == "Unhealthy"
    ]
    traces = [
        *figures.band([each.low for each in measures], [each.high for each in measures]),
        figures.line("Rows in 24 hours", [each.value for each in measures]),
        *_marks("Unhealthy", odd),
    ]
    figure = figures.over_time(traces, x=figures.clock_times(times, UTC), yaxis={"rangemode": "tozero"})
    return figures.embed(figure, f"Rows that arrived each day against the expected range. Unhealthy days: {len(odd)}.")


def _total_rows(verdicts: Sequence[Verdict]) -> Markup | None:
    """Drawn only for a table that has lost rows, since otherwise it repeats the daily counts."""
    lost = {each.total.value: each.at for each in reversed(verdicts) if each.total.status == "Unhealthy"}
    if not lost:
        return None
    traces = [
        figures.line("Total rows", [each.total.value for each in verdicts], mode="lines"),  # type: ignore[arg-type]
        *_marks("Unhealthy", [(at, rows, f"Down to {number(rows)} rows") for rows, at in lost.items()]),
    ]
    times = figures.clock_times((each.at for each in verdicts), UTC)
    return figures.embed(figures.over_time(traces, x=times, yaxis={"rangemode": "tozero"}), "The table's total rows.")


def _marks(name: str, points: Sequence[tuple[datetime, float | None, str]]) -> list[figures.Trace]:
    if not points:
        return []
    times, values, texts = zip(*points, strict=True)
    return [figures.marks(figures.clock_times(times, UTC), values, texts) | {"name": name}]
