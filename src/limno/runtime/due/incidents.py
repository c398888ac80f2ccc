"""Incidents whose mute has ended, that a new rule covers, or that nothing watches any more."""

from limno.workspace.incident_sources import sweep
from limno.workspace.session import Workspace

EVERY_SECONDS = 10.0
STAGE = 40
NOUN = "incident update"


def run(workspace: Workspace) -> int:
    return sweep(workspace.store)
