import pytest

from tests.s3 import s3, s3_server  # noqa: F401
from tests.server import server, unique  # noqa: F401
from tests.serving.model_server import ModelServer
from tests.web.browser import browse, chromium  # noqa: F401
from tests.workspace.fixtures import lake, workspace  # noqa: F401


@pytest.fixture
def model():
    with ModelServer() as running:
        yield running


@pytest.fixture
def serve(server, model):  # noqa: F811
    """Create endpoints on the shared server, and delete them before their model server goes."""
    made = []

    def create(models=None, **options):
        options = {"monitor": False} | options
        made.append(server.lake.endpoints.create(unique("endpoint"), models or {"v1": model.url}, **options))
        return made[-1]

    yield create
    for name in {each.name for each in made} & {each.name for each in server.lake.endpoints.list()}:
        server.lake.endpoints.delete(name)
