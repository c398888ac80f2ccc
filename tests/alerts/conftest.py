import pytest

from limno.workspace import outbox, sending
from tests.notify.receivers import mailbox, receiver  # noqa: F401
from tests.server import server  # noqa: F401
from tests.workspace.fixtures import lake, orders, workspace  # noqa: F401


@pytest.fixture(autouse=True)
def impatient(monkeypatch, receiver):  # noqa: F811
    """A failing lane gets one try for each send. With `receiver`, nothing can reach a real service."""
    monkeypatch.setattr(outbox, "FIRST_WAIT", 200)
    monkeypatch.setattr(sending, "PATIENCE_SECONDS", 30)


@pytest.fixture
def hook(lake, receiver):  # noqa: F811
    """Make the destinations `hook` and `pager`, and return a function that sends and lists the hook's messages."""
    lake.destinations.create("hook", type="webhook", url=f"{receiver.url}/hook")
    lake.destinations.create("pager", type="pagerduty", integration_key="k" * 32)

    def heard():
        assert lake.deliveries.send() == []
        return receiver.taken()

    return heard
