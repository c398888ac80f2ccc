"""Health scans, after a table's commit and at its next deadline."""

from limno.workspace import leases
from limno.workspace.health.state import health_schemas
from limno.workspace.session import Workspace

EVERY_SECONDS = 5
STAGE = 20
NOUN = "health scan"


def run(workspace: Workspace) -> int:
    if not workspace.store.row(health_schemas.select().limit(1)):
        return 0
    with leases.held(workspace.store, "health scans") as is_ours:
        return len(workspace.as_admin().health.scan_due()) if is_ours else 0
