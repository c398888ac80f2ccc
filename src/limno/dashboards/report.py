"""The dashboard's views as one HTML file that needs no server and no network."""

from base64 import b64encode
from hashlib import sha256
from html import escape
from pathlib import Path

from limno.dashboards.assets import asset
from limno.dashboards.board import Board, Subject
from limno.dashboards.filters import Filters
from limno.dashboards.page import Target
from limno.dashboards.rendering import render, template
from limno.dashboards.report_files import MARK
from limno.dashboards.scope import Scope
from limno.dashboards.views import tabs, view_of
from limno.spec.profile import TABLE_ROW

_MOST_COLUMNS = 100  # that get a view of their own
_MOST_WINDOWS = 12_000  # over all of those: about 4 MB of figures
_SITE_STYLES = Path(__file__).parents[1] / "web" / "static"  # so that the report looks like the site


def report(subject: Subject) -> bytes:
    board = Board(subject, Filters())
    columns = _detailed(board) if len(board.axis) else []
    scope, titles = Scope(board, [TABLE_ROW, *columns]), tabs(board)
    anchors = {column: f"#column-{place + 1}" for place, column in enumerate(columns)}

    def link(target: Target) -> str | None:
        if (column := target.get("column")) is not None:
            return anchors.get(column)
        return f"#{view}" if (view := target.get("view")) in titles else None

    views = {name: view_of(board, name, shared=scope) for name in titles}
    views |= {anchor[1:]: view_of(board, "columns", column, scope) for column, anchor in anchors.items()}
    scripts = [asset(name) for name in ("report.js", "charts.js", "board.js", "plotly.js")]
    sheets = [(_SITE_STYLES / name).read_bytes() for name in ("base.css", "parts.css")]
    style = b"".join([*sheets, asset("charts.css"), asset("board.css")])
    policy = (
        f"default-src 'none'; img-src data:; style-src {_digest(style)}; script-src {' '.join(map(_digest, scripts))}"
    )
    page = template("report.html").render(
        board=board, titles=titles, views=views, anchors=anchors, policy=policy, style=style.decode(),
        draw=lambda view: render(view, link),
    )  # fmt: skip
    return b"".join([MARK, page.encode(), *(b"<script>%s</script>\n" % script for script in scripts), b"</html>\n"])


def for_notebook(html: bytes) -> str:
    """A frame keeps the report's styles and scripts apart from the notebook's."""
    look = "width: 100%; height: 860px; border: 1px solid #8884; border-radius: 8px"
    page = escape(html.decode())
    return f'<iframe title="Limno report" sandbox="allow-scripts" style="{look}" srcdoc="{page}"></iframe>'


def _detailed(board: Board) -> list[str]:
    """Return, in the table's order, as many columns as there is room for, taking those with findings first."""
    room = min(_MOST_COLUMNS, _MOST_WINDOWS // len(board.axis))
    kept = set(sorted(board.columns, key=lambda column: -board.weights[column])[:room])
    return [column for column in board.columns if column in kept]


def _digest(content: bytes) -> str:
    return f"'sha256-{b64encode(sha256(content).digest()).decode()}'"
