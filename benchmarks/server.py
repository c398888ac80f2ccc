"""A real server: a small refresh from request to SUCCESS, and reads among 1,000 monitors under a large refresh."""

import random
import tempfile
import time
from pathlib import Path
from statistics import median, quantiles

from deltalake import write_deltalake

from benchmarks import wide
from benchmarks.harness import report, unit
from tests.server import Server, eventually

MONITORS = 1000
SMALL_ROWS = 30_000
M = "/api/data-quality/v1/monitors"
U = "/api/2.1/unity-catalog"
JOB = {
    "time": "ts",
    "slices": ["region"],
    "model_id": "model_id",
    "problem": "classification",
    "prediction": "prediction",
    "label": "label",
    "backfill": "all",
}


def call(server, method, path, body=None, **options):
    return server.request(method, path, body, **options).raise_for_status().json()


def seconds_to_success(server, table_id, start):
    started = time.perf_counter()
    start()
    while True:
        (refresh,) = call(server, "GET", f"{M}/table/{table_id}/refreshes?page_size=1")["refreshes"]
        if "end_time_ms" in refresh:
            assert refresh["state"].endswith("SUCCESS"), refresh
            return time.perf_counter() - started
        time.sleep(0.01)


def time_small_refreshes(server, folder):
    firsts, laters = [], []
    for number in range(5):
        place = folder / f"small{number}"
        for day in range(wide.DAYS):
            write_deltalake(place, wide.day_of_rows(day, SMALL_ROWS // wide.DAYS), mode="append")
        table = server.lake.tables.add(f"main.small.t{number}", place).id
        create = ("POST", "/api/limno/v1/monitors/create", JOB | {"table": table})
        firsts.append(seconds_to_success(server, table, lambda request=create: call(server, *request)))
        write_deltalake(place, wide.day_of_rows(wide.DAYS, SMALL_ROWS // wide.DAYS), mode="append")
        refresh = ("POST", f"{M}/table/{table}/refreshes")
        laters.append(seconds_to_success(server, table, lambda request=refresh: call(server, *request)))
    report(f"create to SUCCESS, wide {SMALL_ROWS:,}, a server's first", firsts[0], 1)
    report(f"create to SUCCESS, wide {SMALL_ROWS:,}", median(firsts[1:]), 1)
    report("refresh to SUCCESS, after one more day", median(laters), 1)


def add_monitors(server, folder):
    write_deltalake(folder / "tiny", wide.day_of_rows(0, 10).select(["ts", "region"]))
    tables = [server.lake.tables.add(f"main.s{n % 20}.t{n}", folder / "tiny") for n in range(MONITORS)]
    for table in tables:
        with server.workspace.store.writing():  # their first refreshes would only make the set-up longer
            server.lake.monitors.create(table.id, schedule="0 0 3 1 1 ?")
            server.lake.refreshes.cancel(table.id, server.lake.refreshes.list(table.id)[0].id)
    return tables


def time_reads(server, tables):
    token = server.user("reader", ("USE_CATALOG,USE_SCHEMA,SELECT", "main"))
    reads = {
        "a monitor": lambda table: f"{M}/table/{table.id}",
        "a monitor, legacy": lambda table: f"{U}/tables/{table.full_name}/monitor",
        "its refreshes": lambda table: f"{M}/table/{table.id}/refreshes",
        "a table and its columns": lambda table: f"{U}/tables/{table.full_name}",
        "a page of monitors, the default 25": lambda _: M,
        "a page of monitors, the largest, 100": lambda _: f"{M}?page_size=100",
    }
    large = server.lake.tables.add("main.large.wide", wide.wide(10_000_000)).id
    server.lake.monitors.create(large, **JOB)
    for _ in range(4):
        server.lake.refreshes.start(large, full=True)
    eventually(lambda: server.lake.refreshes.list(large)[-1].state == "RUNNING")
    times, choose = {name: [] for name in reads}, random.Random(0).choice
    while not server.lake.refreshes.list(large, limit=1)[0].is_finished:
        for name, path in reads.items():
            started = time.perf_counter()
            server.request("GET", path(choose(tables)), token=token).raise_for_status()
            times[name].append(1000 * (time.perf_counter() - started))
    for name, taken in times.items():
        p95 = quantiles(taken, n=20)[-1]
        verdict = f"{'within' if p95 <= 50 else 'MISSES'} 50 ms"
        print(f"{f'read {name}, p95':<58}{p95:7.1f} ms  {verdict:<14}median {median(taken):.1f} of {len(taken)}")


def main(peers):
    unit()
    with tempfile.TemporaryDirectory() as name, Server(Path(name) / "home", workers=2) as server:
        time.sleep(5)  # a server is met idle, with its workers started
        time_small_refreshes(server, Path(name))
        time_reads(server, add_monitors(server, Path(name)))
