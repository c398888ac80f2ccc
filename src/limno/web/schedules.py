"""A schedule as the frequency and time pickers of `parts/schedule.html` hold it, and in words."""

import re
from datetime import time
from typing import Any

from limno.errors import InvalidInput
from limno.spec.cron import Cron
from limno.spec.schedule import Schedule
from limno.spec.zones import zone_named
from limno.web.forms import Typed

WEEKDAYS = {
    day[:3].upper(): day for day in ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
}
MONTH_DAYS = {str(day): str(day) for day in range(1, 29)} | {"L": "The last day"}

_AT = r"0 (?P<minute>[1-5]?\d) (?P<hour>1?\d|2[0-3])"
# Only what the pickers would write again letter for letter. Anything else is shown as cron.
_PATTERNS = {
    "minutes": r"0 0/(?P<every>5|10|15|30) \* \* \* \?",
    "hourly": r"0 (?P<minute>[1-5]?\d) \* \* \* \?",
    "daily": rf"{_AT} \* \* \?",
    "weekly": rf"{_AT} \? \* (?P<weekday>{'|'.join(WEEKDAYS)})",
    "monthly": rf"{_AT} (?P<day>[1-9]|1\d|2[0-8]|L) \* \?",
}
_WORDS = {
    "minutes": "Every {every} minutes",
    "hourly": "Every hour at minute {minute}",
    "daily": "Every day at {at} {zone}",
    "weekly": "Every {weekday_name} at {at} {zone}",
    "monthly": "Monthly on {day_name} at {at} {zone}",
    "cron": "{cron} ({zone})",
}


def schedule_values(schedule: Schedule | None) -> dict[str, Any]:
    schedule = schedule or Schedule(cron="0 0 6 * * ?")
    values = {"every": "15", "minute": "0", "hour": "6", "weekday": "MON", "day": "1", "frequency": "cron"}
    for frequency, pattern in _PATTERNS.items():
        if match := re.fullmatch(pattern, schedule.cron):
            values |= match.groupdict() | {"frequency": frequency}
    at = f"{values['hour']:0>2}:{values['minute']:0>2}"
    return values | {"at": at, "cron": schedule.cron, "zone": schedule.timezone, "paused": schedule.paused}


def typed_schedule(typed: Typed) -> Schedule:
    frequency, zone = typed.text("frequency"), typed.text("zone") or "UTC"
    if frequency in ("daily", "weekly", "monthly"):
        try:
            at = time.fromisoformat(typed.text("at"))
        except ValueError:
            raise InvalidInput("Choose a time of day, such as 06:00.", "at") from None
        days = {"daily": "* * ?", "weekly": f"? * {typed.text('weekday')}", "monthly": f"{typed.text('day')} * ?"}
        cron, field = f"0 {at.minute} {at.hour} {days[frequency]}", "frequency"
    elif frequency == "hourly":
        cron, field = f"0 {typed.text('minute')} * * * ?", "minute"
    elif frequency == "minutes":
        cron, field = f"0 0/{typed.text('every')} * * * ?", "every"
    else:
        cron, field = typed.text("cron"), "cron"
    zone_named(zone, "zone")
    Cron(cron, zone, field)
    return Schedule(cron=cron, timezone=zone, paused="paused" in typed)


def schedule_words(schedule: Schedule) -> str:
    values = schedule_values(schedule)
    day_name = "the last day" if values["day"] == "L" else f"day {values['day']}"
    words = _WORDS[values["frequency"]].format(**values, weekday_name=WEEKDAYS[values["weekday"]], day_name=day_name)
    words = words.removesuffix(" at minute 0")
    return f"{words}, paused" if schedule.paused else words
