"""An alert's own subject and body: HTML with Mustache's `{{NAME}}`, or Markdown with `@NAME`."""

import re
from collections.abc import Iterator, Mapping
from html import escape, unescape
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
_OPENERS = {"li": "\n- ", "td": " | ", "th": " | "}
# Not html.parser, which raises on `<![` and takes minutes over a few thousand tags that are left open.
_MARKUP = re.compile(
    r"""<(?P<end>/?)(?P<name>[a-z][^\s<>/]*+)(?P<attributes>(?:"[^"<]*+"|'[^'<]*+'|[^<>])*+)>"""
    r"|<!--.*?(?:-->|\Z)|<[!?][^<>]*+>",
    re.IGNORECASE | re.DOTALL,
)
_HREF = re.compile(r"""\shref\s*+=\s*+("[^"]*"|'[^']*'|\S+)""", re.IGNORECASE)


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
    if len(html) + sum(len(written[name]) for name in _AT_NAME.findall(html)) > mustache.MAX_OUTPUT:
        raise LimitExceeded(f"The template gives more than {mustache.MAX_OUTPUT:,} characters.")
    return _AT_NAME.sub(lambda match: written[match[1]], html)


def to_text(html: str) -> str:
    lines = (" ".join(line.split()).removeprefix("| ") for line in "".join(_pieces(html)).split("\n"))
    return "\n".join(filter(None, lines))


def table(columns: list[str], rows: list[dict[str, Any]]) -> Html:
    head = "".join(f'<th align="left">{escape(name)}</th>' for name in columns)
    body = ("".join(f"<td>{_write(row[name])}</td>" for name in columns) for row in rows)
    return Html(f'<table cellpadding="4"><tr>{head}</tr>{"".join(f"<tr>{cells}</tr>" for cells in body)}</table>')


def _write(value: Any) -> str:
    return value if isinstance(value, Html) else escape(spelled(value))


def _pieces(html: str) -> Iterator[str]:
    position, link = 0, ""
    for tag in _MARKUP.finditer(html):
        yield (text := _unescaped(html[position : tag.start()]))
        position, name = tag.end(), (tag["name"] or "").lower()
        if name == "a" and not tag["end"]:
            link = _unescaped(found[1].strip("\"'")) if (found := _HREF.search(tag["attributes"])) else ""
        elif name == "a" and link:
            yield f" ({link})" if link != text else ""
            link = ""
        yield ("" if tag["end"] else _OPENERS.get(name)) or ("\n" if name in _BLOCKS else "")
    yield _unescaped(html[position:])


def _unescaped(text: str) -> str:
    try:
        return unescape(text).replace("\n", " ")
    except ValueError:
        raise InvalidInput("The template has an &# with a number that is no character.") from None
