"""What shows an incident's problem best: a page to open, and one chart."""

from contextlib import suppress

from markupsafe import Markup

from limno.dashboards.board import Board
from limno.dashboards.figures import embed
from limno.dashboards.filters import Filters
from limno.dashboards.targets import target_of
from limno.dashboards.views import view_of
from limno.errors import InvalidInput, PermissionDenied
from limno.spec.findings import Finding
from limno.spec.profile import TABLE_ROW
from limno.web.dashboard_links import finding_link
from limno.web.health_charts import USUAL_DAYS, health_charts
from limno.web.links import entry_url, url
from limno.workspace.dashboards_data import subject_of
from limno.workspace.dashboards_rows import id_of
from limno.workspace.incident_rows import Problem
from limno.workspace.incident_sources import FINDINGS, HEALTH
from limno.workspace.session import Session

_OUT_OF_REACH = (InvalidInput, PermissionDenied)  # a table or monitor is gone, or its outputs are not the visitor's


def evidence_link(lake: Session, problem: Problem) -> str:
    """For a finding, that is its column and slice on the dashboard."""
    if problem.source == "endpoint":
        return url("serving", problem.subject.removeprefix("endpoint "), "metrics")
    with suppress(*_OUT_OF_REACH):
        finding = _finding(lake, problem)
        if finding and (link := finding_link(lake, lake.monitors.get(problem.subject), finding)):
            return link
    return entry_url(problem.subject, "quality")


def evidence_chart(lake: Session, problem: Problem) -> str:
    with suppress(*_OUT_OF_REACH):
        if problem.source == HEALTH:
            return health_charts(lake, problem.subject, USUAL_DAYS).get(problem.signal.kind, "")
        if finding := _finding(lake, problem):
            dashboard = lake.dashboards.get(id_of(lake.monitors.get(problem.subject)))
            filters = Filters.parse({name: value for name, value in target_of(finding).items() if value})
            for chart in view_of(
                Board(subject_of(lake.workspace, dashboard), filters), filters.view, filters.column
            ).charts:
                marks = (text for trace in (chart.figure or {}).get("data", ()) for text in trace.get("text") or ())
                if chart.figure and any(finding.message in str(text) for text in marks):
                    frame = Markup("<figure><figcaption>{}</figcaption>{}</figure>")
                    return frame.format(chart.title, embed(chart.figure, f"{chart.title} over time. {finding.message}"))
    return ""


def _finding(lake: Session, problem: Problem) -> Finding | None:
    if problem.source != FINDINGS:
        return None
    signal = problem.signal
    alike = [
        finding
        for finding in lake.findings.list(problem.subject, signal.window_start, signal.kind)
        if (finding.window.start, finding.granularity) == (signal.window_start, signal.granularity)
        and finding.column_name == (signal.column or TABLE_ROW)
    ]
    return max(alike, key=lambda finding: finding.message == signal.message, default=None)
