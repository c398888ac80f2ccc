"""Payloads that are not unpacked yet. Each pass that adds rows leads to a refresh, so passes are a minute apart."""

from limno.workspace import entries as stored
from limno.workspace.endpoint_watch import failing, observation
from limno.workspace.incident_rows import IS_ACTIVE, problems
from limno.workspace.incident_tracking import Observation, observe
from limno.workspace.session import Workspace
from limno.workspace.store import now
from limno.workspace.unpackings import unpackings

EVERY_SECONDS = 60
STAGE = 6
NOUN = "unpacked prediction"

_SOURCE = "unpacking"


def run(workspace: Workspace) -> int:
    store, active, added = workspace.store, unpackings.select().filter_by(is_paused=False), 0
    for row in store.rows(active):
        from limno.workspace.unpacking_runs import catch_up

        added += catch_up(workspace, row.table_id)
    with store.writing():
        troubled = store.rows(problems.select().filter_by(source=_SOURCE).where(IS_ACTIVE))
        found = {row.subject: Observation(row.subject, row.entry_id, []) for row in troubled}
        for row in store.rows(active):
            name = stored.with_id(store, row.table_id).full_name
            message = f"It cannot be unpacked and monitored. `limno unpack {name}` says why."
            found[name] = observation(store, name, row.table_id, failing(row, now(), message))
        observe(store, _SOURCE, list(found.values()))
    return added
