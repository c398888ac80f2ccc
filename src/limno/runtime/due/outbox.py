"""Messages that are waiting to be sent."""

from limno.workspace.sending import send_waiting
from limno.workspace.session import Workspace

EVERY_SECONDS = 0.5
STAGE = 90
NOUN = "message"


def run(workspace: Workspace) -> int:
    return send_waiting(workspace)
