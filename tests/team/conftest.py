import pytest

from tests.notify.receivers import receiver  # noqa: F401
from tests.postgres import postgres  # noqa: F401
from tests.workspace.fixtures import lake, orders, workspace  # noqa: F401


@pytest.fixture
def database(postgres, private_home, monkeypatch):  # noqa: F811
    """Ask for it before `lake`."""
    with postgres.database() as url:
        monkeypatch.setenv("LIMNO_DATABASE", url)
        yield url
