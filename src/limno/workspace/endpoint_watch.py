"""From an endpoint's history and checks to incidents. Nothing here checks privileges."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any

import sqlalchemy as sa

from limno.payloads.spikes import RECENT_MINUTES, about_model, spikes
from limno.spec.incidents import MUCH_WORSE, Signal
from limno.spec.traffic import Tally, total
from limno.spec.words import counted
from limno.workspace import endpoint_traffic
from limno.workspace.endpoint_rows import Check, endpoints, subject_of
from limno.workspace.endpoint_traffic import HOUR, MINUTE, Period, start_of
from limno.workspace.incident_rows import incidents, problems
from limno.workspace.incident_tracking import Observation, observe
from limno.workspace.store import Store, now

SOURCE = "endpoint"
PATIENCE = timedelta(minutes=1)  # a restart of a model server or of storage is over by then

_EXCUSED = timedelta(days=1)
_USUAL = timedelta(days=7)
_LEAST_HOURS = 3  # until there are this many, what is usual is learnt from minutes


def take_checks(store: Store, row: Any, checks: Mapping[str, Check]) -> None:
    as_json = {model: check.model_dump(mode="json") for model, check in checks.items()}
    readings = {
        (row.id, model, int(check.at.timestamp())): reading
        for model, check in checks.items()
        if (reading := Tally(**check.model_dump(include={"cpu_percent", "memory_percent", "memory_bytes"}))) != Tally()
    }
    with store.writing():
        if store.write(endpoints.update().filter_by(id=row.id, version=row.version).values(checks=as_json)):
            endpoint_traffic.add(store, readings)
            endpoint_traffic.forget_old(store, row.id)


def judge(store: Store, at: datetime) -> int:
    """Bring incidents in line with how every endpoint stands, and return how many are in trouble."""
    rows = store.rows(endpoints.select())
    found = {row.id: observation(store, subject_of(row.name), row.table_id, _signals(store, row, at)) for row in rows}
    with store.writing():
        observe(store, SOURCE, [found[row.id] for row in store.rows(endpoints.select()) if row.id in found])
    return sum(any(signal.severity != "low" for signal in each.signals) for each in found.values())


def observation(store: Store, subject: str, table_id: str | None, signals: Iterable[Signal]) -> Observation:
    """Leave out what was called not an issue in the last day, unless it has become much worse."""
    dismissed = sa.select(problems.c.key, problems.c.signal).join(incidents).filter_by(resolution="not an issue")
    lately = dismissed.where(problems.c.subject == subject, problems.c.cleared_at > now() - _EXCUSED)
    excused = {row.key: row.signal["actual"] or 0 for row in store.rows(lately.order_by(problems.c.id))}
    kept = [each for each in signals if each.key not in excused or (each.actual or 0) > MUCH_WORSE * excused[each.key]]
    return Observation(subject, table_id, kept)


def _signals(store: Store, row: Any, at: datetime) -> Iterator[Signal]:
    cut = start_of(at.timestamp(), MINUTE) - timedelta(minutes=RECENT_MINUTES - 1)
    minutes = endpoint_traffic.periods(store, row.id, MINUTE, cut - timedelta(hours=_LEAST_HOURS + 1))
    hours = endpoint_traffic.periods(store, row.id, HOUR, cut - _USUAL)
    for model in row.settings["models"]:
        name, check = model["name"], row.checks.get(model["name"])
        earlier = _before(hours, name, start_of(cut.timestamp(), HOUR))
        earlier = earlier if len(earlier) >= _LEAST_HOURS else _before(minutes, name, cut)
        recent = [period for period in minutes if period.model == name and period.start >= cut]
        yield from spikes(name, total(period.tally for period in recent), earlier)
        if model["traffic"] and check and (since := Check.model_validate(check).down_since) and at - since >= PATIENCE:
            # A busy server may miss its pings and still answer requests.
            meanwhile = total(period.tally for period in recent if period.start >= since)
            if meanwhile.requests == meanwhile.errors_5xx:
                message = f"The server of the model {name} has not answered since {since:%Y-%m-%d %H:%M} UTC."
                yield Signal.parse(about_model(name, "down", "model down") | {"message": message, "severity": "high"})
    if lost := sum(period.tally.unlogged for period in minutes if period.start >= cut):
        message = f"{counted(lost, 'request')} could not be logged, since Limno's own disk is full or failing."
        yield Signal(key="spool", kind="logging", label="requests lost", cause="log", message=message, severity="high")
    yield from failing(row, at, "The payload table cannot be written, so requests wait on Limno's disk.")


def failing(row: Any, at: datetime, message: str) -> list[Signal]:
    """Return a signal for an endpoint or an unpacking whose stored failure has lasted."""
    if not row.failure or at - row.failing_since < PATIENCE:
        return []
    label = "inference table behind"
    return [Signal(key="table", kind="logging", label=label, cause="log", message=message, severity="medium")]


def _before(periods: Sequence[Period], model: str, end: datetime) -> list[Tally]:
    return [
        period.tally for period in periods if period.model == model and period.start < end and period.tally.requests
    ]
