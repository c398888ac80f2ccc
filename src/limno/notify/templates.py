"""An alert's own subject and body: HTML with Mustache's `{{NAME}}`, or Markdown with `@NAME`."""

import re
from collections.abc import Mapping
from html import escape
from html.parser import HTMLParser
from typing import Any

from limno.errors import InvalidInput, LimitExceeded, suggest
from limno.notify import mustache
from limno.spec.text import spelled

VARIABLES = (
    "ALERT_NAME", "ALERT_STATUS", "ALERT_COLUMN", "ALERT_CONDITION", "ALERT_THRESHOLD", "ALERT_URL",
    "QUERY_NAME", "QUERY_URL", "QUERY_RESULT_VALUE", "QUERY_RESULT_TABLE", "QUERY_RESULT_ROWS", "QUERY_RESULT_COLS",
)  # fmt: skip
_AT_NAME = re.compile(rf"(?<!\w)@({'|'.join(VARIABLES)})\b")
_BLOCKS = {"p", "div", "br", "tr", "li", "table", "pre", "hr", "h1", "h2", "h3", "h4", "h5", "h6"}


class Html(str):
    """Markup that Limno wrote, which is the only kind that is not escaped."""


def check(template: str, form: str | None, field: str) -> None:
    try:
        unknown = set() if form == "MARKDOWN" else mustache.outer_names(template).difference(VARIABLES)
    except InvalidInput as error:
        raise InvalidInput(f"{field}: {error}", field) from None
    if unknown:
        name = min(unknown)
        raise InvalidInput(
            f"The {field} has no variable {{{{{name}}}}}. {suggest(name, VARIABLES, 'Variables')}", field
        )


def to_html(template: str, form: str | None, values: Mapping[str, Any]) -> str:
    if form != "MARKDOWN":
        # Written as plain text, its line breaks are meant.
        return mustache.render(template if "<" in template else template.replace("\n", "<br>"), values, _write)
    from markdown_it import MarkdownIt

    html = MarkdownIt("js-default", {"breaks": True}).render(template)  # before any value is in it
    written = {name: _write(values[name]) for name in VARIABLES}
    if sum(len(written[name]) for name in _AT_NAME.findall(html)) > mustache.MAX_OUTPUT:
        raise LimitExceeded(f"The template gives more than {mustache.MAX_OUTPUT:,} characters.")
    return _AT_NAME.sub(lambda match: written[match[1]], html)


def to_text(html: str) -> str:
    reader = _TextReader()
    reader.feed(html)
    reader.close()
    lines = (" ".join(line.split()).removeprefix("| ") for line in "".join(reader.pieces).split("\n"))
    return "\n".join(filter(None, lines))


def table(columns: list[str], rows: list[dict[str, Any]]) -> Html:
    head = "".join(f'<th align="left">{escape(name)}</th>' for name in columns)
    body = ("".join(f"<td>{_write(row[name])}</td>" for name in columns) for row in rows)
    return Html(f'<table cellpadding="4"><tr>{head}</tr>{"".join(f"<tr>{cells}</tr>" for cells in body)}</table>')


def _write(value: Any) -> str:
    return value if isinstance(value, Html) else escape(spelled(value))


class _TextReader(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.pieces: list[str] = []
        self._link: str | None = None

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.pieces.append("\n- " if tag == "li" else "\n" if tag in _BLOCKS else " | " if tag in ("td", "th") else "")
        if tag == "a":
            self._link = dict(attrs).get("href")

    def handle_endtag(self, tag: str) -> None:
        if tag == "a" and self._link and self.pieces[-1] != self._link:
            self.pieces.append(f" ({self._link})")
        self.pieces.append("\n" if tag in _BLOCKS else "")

    def handle_data(self, data: str) -> None:
        self.pieces.append(data.replace("\n", " "))
