import pytest

from tests import faulty_proxy
from tests.cloud.unity import running
from tests.s3 import S3, s3, s3_server  # noqa: F401
from tests.workspace.fixtures import lake, workspace  # noqa: F401


@pytest.fixture(scope="session")
def proxy_server(s3_server):  # noqa: F811
    with faulty_proxy.in_front_of(s3_server.endpoint) as proxy:
        yield proxy


@pytest.fixture
def proxy(s3, proxy_server):  # noqa: F811
    proxy_server.set()
    return proxy_server


@pytest.fixture
def options(proxy):
    """Storage options that go through the proxy, and give up soon."""
    return S3(proxy.endpoint).options | {"AWS_SESSION_TOKEN": "dummy-session", "max_retries": "2"}


@pytest.fixture
def unity(monkeypatch):
    monkeypatch.setattr("limno.lake.cloud.unity.RETRY_SECONDS", (0, 0))
    with running() as server:
        yield server
