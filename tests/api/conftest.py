from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.server import server, unique  # noqa: F401
from tests.workspace.fixtures import lake, orders, workspace, write_orders  # noqa: F401


@dataclass
class Shop:
    catalog: str
    schema: str
    table: str
    schema_id: str
    table_id: str
    folder: Path


@pytest.fixture
def shop(server, tmp_path):  # noqa: F811
    """A table of orders on the shared server, in a catalog of its own."""
    catalog, folder = unique("shop"), write_orders(tmp_path / "orders")
    table = server.lake.tables.add(f"{catalog}.sales.orders", folder)
    return Shop(catalog, f"{catalog}.sales", table.full_name, table.schema_id, table.id, folder)


@pytest.fixture(scope="session")
def w(server):  # noqa: F811
    return server.sdk()
