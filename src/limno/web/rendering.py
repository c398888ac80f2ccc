"""The templates, and what every one of them may use."""

from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from limno.spec.words import counted
from limno.web import words
from limno.web.links import entry_url, static, url

templates = Environment(
    loader=PackageLoader("limno.web"), autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
)
templates.globals |= {"url": url, "entry_url": entry_url, "static": static}
templates.filters |= {
    shown.__name__: shown for shown in (counted, words.number, words.size, words.duration, words.when, words.ago)
}


def render(template: str, **context: Any) -> str:
    return templates.get_template(template).render(context)
