"""A view as HTML."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemBytecodeCache, FileSystemLoader, StrictUndefined, Template
from markupsafe import Markup

from limno.dashboards.figures import embed
from limno.dashboards.page import Chart, Target, View
from limno.spec.words import counted

Link = Callable[[Target], str | None]  # None where the page has no such place


@cache
def template(name: str) -> Template:
    loader = FileSystemLoader(Path(__file__).with_name("templates"))
    environment = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    with suppress(RuntimeError, OSError):  # compiling the templates would be a fifth of a report's time
        environment.bytecode_cache = FileSystemBytecodeCache(pattern="limno-%s.cache")
    environment.globals |= {"embed": embed, "counted": counted}
    return environment.get_template(name)


def render(view: View, link: Link, **hooks: Callable[..., object] | None) -> Markup:
    """A served page adds its own parts with hooks.

    `controls(chart, section)` gives the buttons that arrange a chart, and shows hidden ones; `result(chart)` stands
    for a user's own query; `editor(query)` is the address that opens a query.
    """
    hooks = dict.fromkeys(("controls", "result", "editor")) | hooks
    return Markup(template("view.html").render(view=view, link=link, **hooks))


def render_chart(chart: Chart) -> str:
    """Return what is inside a chart's frame."""
    return template("view.html").render(alone=chart)
