"""The templates, and what every one of them may use."""

from functools import cache
from typing import Any
from zoneinfo import available_timezones

from jinja2 import Environment, PackageLoader, StrictUndefined

from limno.spec.words import counted
from limno.web import words
from limno.web.links import entry_url, static, url
from limno.web.schedules import MONTH_DAYS, WEEKDAYS, schedule_words

templates = Environment(
    loader=PackageLoader("limno.web"), autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
)
templates.globals |= {
    "url": url,
    "entry_url": entry_url,
    "static": static,
    "weekdays": WEEKDAYS,
    "month_days": MONTH_DAYS,
    "zones": cache(lambda: sorted(available_timezones())),
}
templates.filters |= {
    shown.__name__: shown
    for shown in (
        counted,
        words.number,
        words.size,
        words.duration,
        words.when,
        words.ago,
        words.sentence,
        schedule_words,
    )
}


def render(template: str, **context: Any) -> str:
    return templates.get_template(template).render(context)
