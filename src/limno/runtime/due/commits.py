"""Refreshes that follow a table's commits."""

from limno.workspace.commit_marks import queue_changed
from limno.workspace.session import Workspace

EVERY_SECONDS = 2
STAGE = 10
NOUN = "changed table"


def run(workspace: Workspace) -> int:
    return queue_changed(workspace.store)
