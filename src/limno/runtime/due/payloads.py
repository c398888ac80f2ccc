"""Spooled requests, on their way to their payload tables."""

from limno.workspace.payload_logs import ship_all
from limno.workspace.session import Workspace

EVERY_SECONDS = 10
STAGE = 4
NOUN = "logged request"


def run(workspace: Workspace) -> int:
    return ship_all(workspace)
