import pytest

from tests.dashboards import shop as data
from tests.server import server, unique  # noqa: F401
from tests.web.browser import browse, chromium  # noqa: F401
from tests.workspace.fixtures import lake, orders, workspace  # noqa: F401


@pytest.fixture(scope="session")
def shop(server, tmp_path_factory):  # noqa: F811
    """The dashboard of a monitored inference log on the shared server. Tests leave it as they found it."""
    return data.monitored(server.lake, unique("shop"), tmp_path_factory.mktemp("shop"))
