"""Keeping the mirrors of Unity Catalogs up to date."""

from limno.workspace.attachments import sync_due
from limno.workspace.session import Workspace

EVERY_SECONDS = 30
STAGE = 5  # before health scans, which then take in the new tables
NOUN = "catalog sync"


def run(workspace: Workspace) -> int:
    return sync_due(workspace.store)
