from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from limno.errors import InvalidState, LimitExceeded, NotFound
from limno.workspace import leases, queue
from limno.workspace.queue import State, Trigger
from tests.workspace.fixtures import ORDERS


@pytest.fixture
def store(lake, orders):
    lake.monitors.create(ORDERS)
    return lake.workspace.store


def states(lake):
    return [refresh.state for refresh in lake.refreshes.list(ORDERS)]


def test_racing_runners_claim_one_refresh_of_each_monitor(lake, store, orders):
    lake.tables.add("main.sales.other", orders)
    lake.monitors.create("main.sales.other")
    for _ in range(3):
        lake.refreshes.start(ORDERS)
    with ThreadPoolExecutor(8) as pool:
        claims = [claim for claim in pool.map(lambda _: queue.claim(store), range(16)) if claim]
    assert sorted(claim.id for claim in claims) == [1, 2]
    assert states(lake) == ["PENDING", "PENDING", "PENDING", "RUNNING"]


def test_a_cancelled_refresh_keeps_its_turn_until_its_worker_stops(lake, store):
    claim, _ = queue.claim(store), lake.refreshes.start(ORDERS)
    assert lake.refreshes.cancel(ORDERS, claim.id).state == "CANCELED"
    assert not queue.is_wanted(store, claim)
    assert queue.claim(store) is None
    queue.release(store, claim, State.SUCCESS, "too late", source_version=0)
    queue.release(store, queue.claim(store), State.FAILED, "broken")
    assert states(lake) == ["FAILED", "CANCELED"]
    with pytest.raises(InvalidState, match="already ended as FAILED"):
        lake.refreshes.cancel(ORDERS, 2)
    with pytest.raises(NotFound):
        lake.refreshes.get(ORDERS, 3)


def test_a_silent_runner_loses_its_refresh_and_cannot_end_it(lake, store, monkeypatch):
    first = queue.claim(store)
    with monkeypatch.context() as patch:
        patch.setattr(leases, "LEASE", timedelta(0))
        second = queue.claim(store)
    assert (second.id, second.attempt) == (first.id, 2)
    queue.release(store, first, State.FAILED, "stale")
    assert states(lake) == ["RUNNING"]
    monkeypatch.setattr(leases, "LEASE", timedelta(0))
    assert states(lake) == ["FAILED"]


def test_the_queue_and_the_history_are_bounded(lake, store, monkeypatch):
    monkeypatch.setattr(queue, "MAX_WAITING", 4)
    monkeypatch.setattr(queue, "HISTORY", 2)
    assert queue.add(store, lake.tables.get(ORDERS).id, Trigger.SCHEDULE) == 1
    ids = [1] + [lake.refreshes.start(ORDERS).id for _ in range(3)]
    with pytest.raises(LimitExceeded):
        lake.refreshes.start(ORDERS)
    for each in ids:
        lake.refreshes.cancel(ORDERS, each)
    assert [refresh.id for refresh in lake.refreshes.list(ORDERS)] == [4, 3]
    assert [refresh.id for refresh in lake.refreshes.list(ORDERS, before=4)] == [3]
