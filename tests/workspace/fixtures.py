"""A workspace with a small table in it. A conftest.py takes the fixtures that it needs from here."""

from datetime import UTC, datetime, timedelta

import pyarrow as pa
import pytest
from deltalake import write_deltalake

from limno.workspace import monitor_rows, queue
from limno.workspace.session import Workspace

ORDERS = "main.sales.orders"
TODAY = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0)


def write_orders(path, days_ago=(3, 2, 1), mode="append"):
    """Four rows a day, with amounts 1 to 4 times the day's age."""
    rows = [
        {"ts": TODAY - timedelta(days=age, hours=-n), "region": ("eu", "us")[n % 2], "amount": float(n * age)}
        for age in days_ago
        for n in (1, 2, 3, 4)
    ]
    write_deltalake(path, pa.Table.from_pylist(rows), mode=mode)
    return path


def user_with(lake, name, *grants):
    """Return the session of a new user who holds these (privileges, on) grants."""
    user = lake.users.create(name)
    for privileges, on in grants:
        lake.grants.grant(privileges.split(","), on, name)
    return lake.workspace.acting_as(user.id)


def run_refreshes(workspace):
    """Empty the queue in this process, which is quicker than starting a worker."""
    from limno.runtime.worker import attempt

    while claim := queue.claim(workspace.store):
        (monitor,) = monitor_rows.where(workspace.store, monitor_rows.monitors.c.table_id == claim.table_id)
        outcome = attempt(workspace, claim, monitor, lambda *_: None)
        queue.release(workspace.store, claim, outcome.state, outcome.message, **outcome.figures)


@pytest.fixture
def workspace(private_home):
    workspace = Workspace(private_home)
    yield workspace
    workspace.store.close()


@pytest.fixture
def lake(workspace):
    """The first admin's session. Nothing runs its refreshes until a test does."""
    return workspace.as_admin()


@pytest.fixture
def orders(lake, tmp_path):
    """The folder of main.sales.orders."""
    lake.tables.add(ORDERS, write_orders(tmp_path / "orders"))
    return tmp_path / "orders"
