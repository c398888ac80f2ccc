"""Put a verdict's unhealthy checks into words, less those that somebody has called not an issue."""

from collections.abc import Sequence
from datetime import datetime, timedelta, tzinfo
from typing import Any

from limno.forecast import MIN_HISTORY
from limno.spec.incidents import DISMISSAL_LASTS, MUCH_WORSE
from limno.spec.verdicts import (
    NO_ROW_COUNTS,
    NOT_ENOUGH_HISTORY,
    STATIC_TABLE,
    Dismissal,
    Freshness,
    Measure,
    Problem,
    Verdict,
    worst,
)
from limno.spec.words import counted

_UNKNOWN: dict[str | None, str] = {
    NOT_ENOUGH_HISTORY: f"Row counts are judged once {MIN_HISTORY} days have had rows, besides the initial load.",
    STATIC_TABLE: "The table has not changed for so long that it counts as static.",
    NO_ROW_COUNTS: "The log does not say how many rows the latest commit brought.",
}
_MOST_NAMED = 5  # segments, and columns


def measures_of(verdict: Verdict) -> dict[str, Measure]:
    """Return the verdict's figures by the name of their check."""
    return {
        "daily_row_count": verdict.daily,
        "total_row_count": verdict.total,
        **{f"segment:{measure.name}": measure for measure in verdict.segments},
        **{f"nulls:{measure.name}": measure for measure in verdict.nulls},
    }


def dismissals_for(verdict: Verdict) -> list[Dismissal]:
    """Return what to pass to later cases, so that this verdict's problems are no longer reported."""
    unhealthy = {
        check: measure.value for check, measure in measures_of(verdict).items() if measure.status == "Unhealthy"
    }
    if verdict.freshness.status == "Unhealthy":
        unhealthy["freshness"] = None
    return [Dismissal(check=check, at=verdict.at, value=value) for check, value in unhealthy.items()]


def conclude(verdict: Verdict, dismissals: Sequence[Dismissal], zone: tzinfo) -> Verdict:
    if dismissals:
        verdict = _without(verdict, [dismissal for dismissal in dismissals if dismissal.at <= verdict.at])
    problems = []
    if verdict.freshness.status == "Unhealthy":
        problems.append(
            Problem(check="freshness", message=_stale(verdict.freshness, verdict.at, zone), severity="high")
        )
    unnamed = (*verdict.segments[_MOST_NAMED:], *verdict.nulls[_MOST_NAMED:])
    for check, measure in measures_of(verdict).items():
        if measure.status == "Unhealthy" and measure not in unnamed:
            is_grave = check.endswith("_row_count") and 2 * (measure.value or 0) <= (measure.expected or 0)
            message = _incomplete(check, measure, verdict, zone)
            problems.append(Problem(check=check, message=message, severity="high" if is_grave else "medium"))
    note = None if problems else _UNKNOWN.get(verdict.daily.error_code)
    if unnamed:
        note = f"{len(unnamed)} more segments or columns are unhealthy."
    status = worst(verdict.freshness.status, verdict.completeness)
    return verdict.model_copy(update={"status": status, "problems": tuple(problems), "note": note})


def _without(verdict: Verdict, dismissals: list[Dismissal]) -> Verdict:
    changes: dict[str, Any] = {}
    last_commit = verdict.freshness.last_commit
    # A silence stays excused for as long as it lasts, and so do the empty days in it.
    if last_commit and any(each.check == "freshness" and each.at >= last_commit for each in dismissals):
        if verdict.freshness.status == "Unhealthy":
            changes["freshness"] = verdict.freshness.model_copy(update={"status": "Healthy", "error_code": None})
        excused = {check for check in measures_of(verdict) if check.startswith(("daily", "segment"))}
    else:
        excused = set()
    measures = measures_of(verdict)
    for dismissal in dismissals:
        measure = measures.get(dismissal.check)
        if measure and verdict.at < dismissal.at + DISMISSAL_LASTS and not _is_much_worse(measure, dismissal):
            excused.add(dismissal.check)
    for field, measure in (("daily", verdict.daily), ("total", verdict.total)):
        if f"{field}_row_count" in excused and measure.status == "Unhealthy":
            changes[field] = measure.model_copy(update={"status": "Healthy"})
    changes["segments"] = tuple(each for each in verdict.segments if f"segment:{each.name}" not in excused)
    changes["nulls"] = tuple(each for each in verdict.nulls if f"nulls:{each.name}" not in excused)
    return verdict.model_copy(update=changes)


def _is_much_worse(measure: Measure, dismissal: Dismissal) -> bool:
    value, seen = measure.value or 0, dismissal.value or 0
    return value * MUCH_WORSE < seen if value < (measure.low or 0) else value > seen * MUCH_WORSE


def _stale(freshness: Freshness, at: datetime, zone: tzinfo) -> str:
    assert freshness.last_commit
    assert freshness.due
    sentence = f"The last commit was {_span(at - freshness.last_commit)} ago"
    if freshness.newest_event:
        sentence += f" and the newest row is {_span(at - freshness.newest_event)} old"
    return f"{sentence}; more was due at {_clock(freshness.due, zone)}."


def _incomplete(check: str, measure: Measure, verdict: Verdict, zone: tzinfo) -> str:
    if check.startswith("nulls:"):
        share, usual = f"{measure.value:.1%}", f"{measure.expected:.1%}"
        return f"{measure.name} is null in {share} of the last day's rows, against a usual {usual}."
    rows = counted(int(measure.value or 0), "row")
    expected = f"{measure.low:,}" if measure.low == measure.high else f"{measure.low:,} to {measure.high:,}"
    if check == "total_row_count":
        return f"The table holds {rows}, against an expected {expected}."
    assert verdict.day_start
    where = f" where {measure.name}" if measure.name else ""
    when = f"in the 24 hours from {_clock(verdict.day_start, zone)}"
    if verdict.counted_by:
        when = f"for {verdict.day_start.astimezone(zone):%Y-%m-%d} by {verdict.counted_by}"
    return f"{rows}{where} arrived {when}, against an expected {expected}."


def _clock(time: datetime, zone: tzinfo) -> str:
    return f"{time.astimezone(zone):%Y-%m-%d %H:%M %Z}"


def _span(elapsed: timedelta) -> str:
    minutes = elapsed // timedelta(minutes=1)
    if minutes < 180:
        return counted(minutes, "minute")
    return counted(minutes // 60, "hour") if minutes < 72 * 60 else counted(elapsed.days, "day")
