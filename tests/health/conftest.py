import pytest

from limno.workspace.session import Workspace
from tests.health.tables import Feed


@pytest.fixture
def lake(tmp_path):
    """A workspace that watches main.sales, the tables in the test's folder."""
    lake = Workspace().as_admin()
    (tmp_path / "sales").mkdir()
    lake.schemas.add("main.sales", tmp_path / "sales")
    lake.health.enable("main.sales", scan=False)
    return lake


@pytest.fixture
def feed(tmp_path):
    return lambda name: Feed(tmp_path / "sales" / name)


@pytest.fixture
def orders(feed):
    return feed("orders")


@pytest.fixture
def scan(lake):
    return lambda at, table="orders": lake.health.scan(f"main.sales.{table}", at=at)[0].verdict
