"""What Limno tells people, before a destination gives it a form."""

from datetime import UTC, datetime
from typing import Any, Literal

from pydantic import Field

from limno.spec.findings import Severity
from limno.spec.lineage import Impact
from limno.spec.model import Model
from limno.spec.words import counted

# trigger: something broke. update: it got worse. error: Limno could not check.
Event = Literal["trigger", "update", "acknowledge", "resolve", "error", "test"]


class Message(Model):
    version: int = 1  # of this form, which is stored and which webhooks receive
    key: str  # shared by the messages about one cause, which arrive in order
    event: Event
    title: str
    text: str
    html: str | None = None  # for email, in place of the text
    facts: dict[str, str] = Field(default_factory=dict)
    link: str = "/"  # a path in the web UI, until it is sent
    source: str = "Limno"  # the table, endpoint or alert
    severity: Severity = "medium"
    data: dict[str, Any] = Field(default_factory=dict)  # the figures as plain values, for programs
    at: datetime = Field(default_factory=lambda: datetime.now(UTC))
    pagers_only: bool = False  # it only keeps a pager's state right, and is no news to anyone


def impact_facts(impact: Impact) -> dict[str, str]:
    queries = f"{counted(impact.queries, 'query', 'queries')} in the last 30 days"
    jobs = []
    for job in impact.upstream_jobs[:3]:
        state = job.last_run_status and f"(last run {job.last_run_status})"
        jobs.append(" ".join(filter(None, (job.job_name or job.job_id, state, job.run_page_url))))
    return {
        "Downstream impact": f"{counted(impact.downstream_tables, 'table')}, {queries}",
        "Upstream job": "; ".join(jobs) or "none known",
    }
