"""Real processes. A test makes a refresh last by holding the lock that its worker must take."""

import multiprocessing
import os
import resource
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from limno.runtime.runner import Runner
from limno.workspace.locks import locked
from limno.workspace.metric_tables import state_folder
from tests.server import eventually
from tests.workspace.fixtures import ORDERS, run_refreshes, write_orders

REFRESH = [sys.executable, "-c", "from limno.cli import run; run()", "refresh", ORDERS]


def newest(lake):
    return lake.refreshes.list(ORDERS)[0]


def daily_counts(lake):
    query = f"SELECT count FROM {ORDERS}_profile_metrics WHERE column_name = ':table'"
    return lake.sql(query)["count"].to_pylist()


@pytest.fixture
def monitor(lake, orders):
    return lake.monitors.create(ORDERS, time="ts")


@pytest.fixture
def hold(workspace, monitor):
    with locked(state_folder(workspace, monitor.profile_table_id, monitor.drift_table_id).with_suffix(".lock")) as lock:
        yield lock


@pytest.fixture
def runner(workspace):
    with Runner(workspace) as runner:
        yield runner


@pytest.fixture
def worker(runner):
    """Start the runner's worker, and return its process."""

    def start():
        others = set(multiprocessing.active_children())
        runner.start()
        (process,) = set(multiprocessing.active_children()) - others
        return process

    return start


def test_a_killed_worker_is_replaced_and_the_work_completed(lake, runner, worker, monitor):
    process = worker()
    runner.run_next(progress=lambda *_: process.kill())
    assert (newest(lake).state, newest(lake).message) == (
        "PENDING",
        "The worker process was killed by signal 9. Trying again.",
    )
    runner.run_next()
    assert (newest(lake).state, newest(lake).attempts, daily_counts(lake)) == ("SUCCESS", 2, [4, 4, 4])


def test_a_worker_that_always_dies_fails_the_refresh(lake, runner, worker, hold):
    for _ in range(2):
        process = worker()
        with ThreadPoolExecutor(1) as pool:
            pool.submit(runner.run_next)
            eventually(lambda: newest(lake).step)  # the runner has reported, so it has given this worker the job
            process.kill()
    assert newest(lake).state == "FAILED"
    assert "signal 9, in each of 2 attempts" in lake.monitors.get(ORDERS).failure


@pytest.mark.parametrize(
    "stop", [lambda lake: lake.refreshes.cancel(ORDERS, 1), lambda lake: lake.monitors.delete(ORDERS)]
)
def test_cancelling_or_deleting_stops_the_worker(lake, runner, worker, hold, stop):
    process = worker()
    with ThreadPoolExecutor(1) as pool:
        pool.submit(runner.run_next)
        eventually(lambda: newest(lake).step)
        stop(lake)
    assert not process.is_alive()
    assert daily_counts(lake) == []


def test_a_runner_that_is_shut_down_uses_up_no_attempt(lake, workspace, hold):
    stop = threading.Event()
    with Runner(workspace, stop) as runner, ThreadPoolExecutor(1) as pool:
        pool.submit(runner.run_next)
        eventually(lambda: newest(lake).state == "RUNNING")
        stop.set()
    assert (newest(lake).state, newest(lake).attempts) == ("PENDING", 0)


def test_a_refresh_times_out(lake, runner, worker, hold):
    lake.monitors.update(ORDERS, timeout="1s")
    process = worker()
    runner.run_next()
    assert (newest(lake).state, process.is_alive()) == ("FAILED", False)
    assert "timed out after 1s" in newest(lake).message


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux")
def test_a_full_disk_fails_cleanly_and_the_next_refresh_completes(lake, runner, worker, monitor, orders):
    process = worker()
    runner.run_next()
    write_orders(orders, [4])
    room = resource.prlimit(process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (1000, room[1]))
    lake.refreshes.start(ORDERS)
    runner.run_next()
    assert (newest(lake).state, daily_counts(lake)) == ("FAILED", [4, 4, 4])
    assert "File too large" in newest(lake).message
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, room)
    lake.refreshes.start(ORDERS)
    runner.run_next()
    assert (newest(lake).state, daily_counts(lake)) == ("SUCCESS", [4, 4, 4, 4])


def test_two_commands_at_once_take_turns(lake, monitor):
    commands = [subprocess.Popen([*REFRESH, "--full"]) for _ in range(2)]
    assert [command.wait() for command in commands] == [0, 0]
    third, second, first = lake.refreshes.list(ORDERS)
    assert first.ended_at <= second.started_at <= second.ended_at <= third.started_at
    assert daily_counts(lake) == [4, 4, 4]


@pytest.mark.parametrize(("how", "state", "code"), [(signal.SIGINT, "CANCELED", 130), (signal.SIGKILL, "PENDING", -9)])
def test_a_stopped_command_leaves_nothing_running(lake, hold, how, state, code):
    lake.refreshes.cancel(ORDERS, 1)
    with subprocess.Popen(REFRESH, stderr=subprocess.PIPE, text=True) as command:
        eventually(lambda: newest(lake).step)
        os.kill(command.pid, how)
        assert "Traceback" not in command.stderr.read()  # which ends only once the worker has gone too
    assert (newest(lake).state, command.returncode) == (state, code)
    hold.close()
    lake.refreshes.start(ORDERS)
    run_refreshes(lake.workspace)
    assert daily_counts(lake) == [4, 4, 4]


def test_a_refresh_from_lm_outlives_its_caller(lake, hold):
    script = f"from limno import lakehouse_monitoring as lm; print(lm.run_refresh(table_name='{ORDERS}').state)"
    caller = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert caller.stdout == "PENDING\n"
    hold.close()
    assert lake.refreshes.wait(ORDERS).state == "SUCCESS"
    assert daily_counts(lake) == [4, 4, 4]


def test_a_refresh_with_nothing_to_do_skips_the_heavy_imports(lake, monitor):
    run_refreshes(lake.workspace)
    command = subprocess.run([sys.executable, "-X", "importtime", *REFRESH[1:]], capture_output=True, text=True)
    imported = {line.rpartition("|")[2].strip() for line in command.stderr.splitlines()}
    assert (command.returncode, newest(lake).windows) == (0, 0)
    assert "limno.profiling.refresh" in imported
    assert imported.isdisjoint({"alembic", "numba", "sqlglot", "duckdb", "httpx"})
