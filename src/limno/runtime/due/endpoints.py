"""Checks of model servers, and of each endpoint's errors and latency."""

from concurrent.futures import ThreadPoolExecutor

from limno.workspace import leases
from limno.workspace.endpoint_rows import Check, endpoints
from limno.workspace.endpoint_watch import judge, take_checks
from limno.workspace.session import Workspace
from limno.workspace.store import now

EVERY_SECONDS = 15
STAGE = 20
NOUN = "troubled endpoint"


def run(workspace: Workspace) -> int:
    store = workspace.store
    if not (rows := store.rows(endpoints.select())):
        return 0
    from limno.runtime.gateway.probing import new_client, probe

    with leases.held(store, "endpoint checks") as is_ours:
        if not is_ours:
            return 0
        with new_client() as client, ThreadPoolExecutor(16) as pool:
            asked = {}
            for row in rows:
                last = {model: Check.model_validate(check) for model, check in row.checks.items()}
                urls = {model["name"]: model["url"] for model in row.settings["models"]}
                asked[row.id] = {name: pool.submit(probe, client, url, last.get(name)) for name, url in urls.items()}
        for row in rows:
            take_checks(store, row, {model: check.result() for model, check in asked[row.id].items()})
        return judge(store, now())
