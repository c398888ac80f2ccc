"""Telling people of incidents: once when one reaches them, again only if it gets graver, and once when it is over."""

from collections import defaultdict
from typing import Any

import sqlalchemy as sa

from limno.spec.findings import SEVERITIES
from limno.spec.incidents import Signal
from limno.spec.messages import Event, Message, impact_facts
from limno.spec.text import plain
from limno.spec.words import utc_minute
from limno.workspace import outbox, principals
from limno.workspace.access import Access
from limno.workspace.incident_rows import Incident, Loaded, Problem, incidents
from limno.workspace.lineage_graph import Graph
from limno.workspace.routes import covers, routes
from limno.workspace.store import Store, now

_MOST_LINES = 6
_MOST_IN_DATA = 50


def announce(
    store: Store, which: sa.ColumnElement[bool], *, graph: Graph | None = None, ending: str = "recovered"
) -> int:
    """Queue what is news to each recipient about these incidents, and count the messages."""
    with store.writing():
        loaded, rules, count = Loaded(store, which), store.rows(routes.select()), 0
        readers = {owner: Access(store, principals.load(store, owner)) for owner in {rule.owner_id for rule in rules}}
        for row in loaded.rows:
            is_muted = bool(row.muted_until and row.muted_until > now())
            told, letters = dict(row.told), []
            views = {} if row.resolved_at or is_muted else _views(loaded, row, rules, readers)
            for recipient, incident in views.items():
                before = told.get(recipient)
                if not before or (_rank(incident.severity) > _rank(before["severity"]) and not row.acknowledged_by):
                    graph = graph or Graph(store, now())
                    letters.append((recipient, _news(incident, "update" if before else "trigger", graph)))
                    told[recipient] = letters[-1][1].model_dump(mode="json")
            for recipient in list(told) if row.resolved_at else ():
                letters.append((recipient, _all_clear(Message.parse(told.pop(recipient)), row, ending, is_muted)))
            if letters:
                _post(store, letters)
                store.write(incidents.update().filter_by(id=row.id).values(told=told))
                count += len(letters)
        return count


def acknowledge(store: Store, row: Any) -> None:
    """Stop the pagers that this incident set off."""
    changes = {"event": "acknowledge", "pagers_only": True, "at": now()}
    _post(store, [(key, Message.parse(message | changes)) for key, message in row.told.items()])


def _views(loaded: Loaded, row: Any, rules: Any, readers: dict[int, Access]) -> dict[str, Incident]:
    """Return for each recipient what the owner of its rule may see."""
    views: dict[str, Incident] = {}
    for rule in rules:
        in_scope = {each.id for each in loaded.problems_of(row) if covers(rule, loaded.entries.get(each.entry_id))}
        incident = loaded.seen_by(readers[rule.owner_id], row) if in_scope else None
        if incident and any(
            each.id in in_scope and _rank(each.signal.severity) >= _rank(rule.severity) for each in incident.present
        ):
            for key in rule.recipients:
                views[key] = max(views.get(key, incident), incident, key=lambda view: len(view.problems))
    return views


def _post(store: Store, letters: list[tuple[str, Message]]) -> None:
    """Equal messages are posted together, so that a mailbox that is reached in two ways gets one."""
    recipients = defaultdict(list)
    for recipient, message in letters:
        recipients[message.model_dump_json(exclude={"at"})].append(recipient)
    for content, keys in recipients.items():
        outbox.post(store, keys, Message.model_validate_json(content))


def _news(incident: Incident, event: Event, graph: Graph) -> Message:
    present, impact = incident.present, graph.impact(incident.subject)
    lines = [_line(problem, incident.subject) for problem in present[:_MOST_LINES]]
    if len(present) > _MOST_LINES:
        lines.append(f"And {len(present) - _MOST_LINES:,} more.")
    slices = list(dict.fromkeys(each.signal.slice for each in present if each.signal.slice))
    facts = {"Severity": incident.severity, "Slice": "; ".join(slices[:5]) or "all rows"} | impact_facts(impact)
    if others := list(dict.fromkeys(each.subject for each in present if each.subject != incident.subject)):
        facts["Also broken"] = ", ".join(others[:10]) + (f" and {len(others) - 10} more" if others[10:] else "")
    figures = [
        {"table": each.subject} | each.signal.model_dump(exclude={"key", "cause", "label"})
        for each in present[:_MOST_IN_DATA]
    ]
    return Message(
        key=f"limno-incident-{incident.id}-{incident.opened_at:%Y%m%d%H%M%S%f}",  # workspaces may share a pager
        event=event,
        title=incident.title if event == "trigger" else f"Worse: {incident.title}",
        text="\n".join(lines),
        facts=facts,
        link=f"/incidents/{incident.id}",
        source=incident.subject,
        severity=incident.severity,
        data=plain({"incident_id": incident.id, "problems": figures, "impact": impact}),
    )


def _all_clear(last: Message, row: Any, ending: str, is_muted: bool) -> Message:
    minutes = round((row.resolved_at - row.opened_at).total_seconds() / 60)
    lasted = f"{minutes // 60} h {minutes % 60} min" if minutes >= 60 else f"{minutes} min"
    changes = {
        "event": "resolve",
        "title": f"Resolved: {last.title.removeprefix('Worse: ')}",
        "text": f"{ending[0].upper()}{ending[1:]} after {lasted}. It had been:\n{last.text}",
        "data": last.data | {"resolution": row.resolution},
        "pagers_only": is_muted,
    }
    return last.model_copy(update=changes)


def _line(problem: Problem, subject: str) -> str:
    where = "" if problem.subject == subject else f"{problem.subject}: "
    return f"{where}{problem.signal.message}{_when(problem.signal)}"


def _when(signal: Signal) -> str:
    if not (signal.window_start and signal.granularity):
        return ""
    return f" ({signal.granularity} from {utc_minute(signal.window_start)})"


def _rank(severity: str) -> int:
    return SEVERITIES.index(severity)
