"""Figures and times as pages show them. Each is a filter in templates."""

from datetime import UTC, datetime

from markupsafe import Markup

from limno.spec.words import counted
from limno.workspace.store import now

NOTHING = "–"


def sentence(text: str) -> str:
    """Begin with a capital, and unlike `capitalize` leave the names that follow alone."""
    return text[:1].upper() + text[1:]


def number(value: float | None) -> str:
    if value is None:
        return NOTHING
    return f"{value:,.0f}" if isinstance(value, int) or abs(value) >= 1000 else f"{value:.4g}"


def size(byte_count: float | None) -> str:
    if byte_count is None:
        return NOTHING
    power = min((len(str(int(byte_count))) - 1) // 3, 4)
    return f"{round(byte_count / 1000**power, 1):g} {('B', 'kB', 'MB', 'GB', 'TB')[power]}"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return NOTHING
    if seconds < 60:
        return f"{seconds:.1f} s" if seconds < 10 else f"{seconds:.0f} s"
    if seconds < 120 * 60:
        return f"{seconds / 60:.0f} min"
    return f"{seconds // 3600:.0f} h" if seconds < 48 * 3600 else counted(round(seconds / 86_400), "day")


def when(time: datetime | None) -> Markup:
    return _time(time, _spelt(time)) if time else Markup(NOTHING)


def ago(time: datetime | None) -> Markup:
    if not time:
        return Markup(NOTHING)
    seconds = (now() - time).total_seconds()
    if 0 <= seconds < 60:
        return _time(time, "just now")
    return _time(time, f"{duration(seconds)} ago" if seconds > 0 else f"in {duration(-seconds)}")


def _spelt(time: datetime) -> str:
    time = time.astimezone(UTC)
    return f"{time.day} {time:%b}{'' if time.year == now().year else f' {time.year}'}, {time:%H:%M} UTC"


def _time(time: datetime, text: str) -> Markup:
    return Markup('<time datetime="{}" title="{}">{}</time>').format(time.isoformat("T", "seconds"), _spelt(time), text)
