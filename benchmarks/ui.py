"""How fast pages answer with 5,000 watched tables, and how soon the demo is up."""

import os
import re
import subprocess
import time
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import httpx
import numpy as np
import pyarrow as pa

from benchmarks.harness import LIMNO, report
from limno.cli.demo.history import History
from limno.workspace import entries
from limno.workspace.session import Workspace
from limno.workspace.store import now

SCHEMAS, TABLES_EACH, COLUMNS, DAYS = 20, 250, 200, 365
TARGET = 0.5  # R
WIDE = "/tables/main.s0.wide"
PAGES = {
    "home": "/",
    "catalog": "/catalog",
    "search": "/tree?q=t12",
    "branch of the tree": "/tree?within=main.s7",
    "schema": "/catalog/main.s7",
    "table of 200 columns": WIDE,
    "its Quality tab": f"{WIDE}/quality",
    "its health charts": f"{WIDE}/quality/charts?days=90",
    "its history": f"{WIDE}/history",
    "its profile form": f"{WIDE}/profile",
}


def main(peers):
    with TemporaryDirectory() as folder:
        tokens = fill(Path(folder))
        with serving(["serve", "--port", "0"], LIMNO_HOME=f"{folder}/home") as address:
            for user, token in tokens.items():
                with httpx.Client(
                    base_url=address, headers={"Authorization": f"Bearer {token}"}, trust_env=False
                ) as client:
                    for name, page in PAGES.items():
                        replies = [client.get(page, timeout=60).raise_for_status() for _ in range(8)]
                        seconds = median(reply.elapsed.total_seconds() for reply in replies[1:])
                        report(
                            f"5,000 tables, as {user}: {name}", seconds, TARGET, f"{len(replies[0].content) // 1000} kB"
                        )
    started = time.perf_counter()
    with serving(["demo", "--no-open"]) as address:
        httpx.get(f"{address}/login", trust_env=False, timeout=60).raise_for_status()
        report("limno demo, until the UI answers", time.perf_counter() - started, note="the target is 30 s")


def fill(folder):
    """Make a workspace in which every table has been scanned, and return an admin's and a manager's token."""
    random, wide, small = np.random.default_rng(0), History(folder / "wide"), History(folder / "small")
    for age in range(DAYS, -1, -1):
        at = now() - timedelta(days=age, minutes=1)
        wide.write(at, pa.table({f"c{column}": random.random(5) for column in range(COLUMNS)}))
        if age < 12:
            small.write(at, pa.table({"id": range(100)}))
    lake = Workspace(folder / "home").as_admin()
    store, place = lake.workspace.store, {"location": str(folder / "small"), "table_type": "EXTERNAL"}
    lake.tables.add("main.s0.wide", str(folder / "wide"))
    for name in (f"main.s{number}" for number in range(SCHEMAS)):
        lake.schemas.ensure(name)
        schema = entries.find(store, name)
        rows = [entries.new_row(schema, f"{name}.t{table}", schema.owner_id, **place) for table in range(TABLES_EACH)]
        store.write(entries.entries.insert(), rows)
        lake.health.enable(name)
    lake.users.create("manager")
    lake.grants.grant(["ALL_PRIVILEGES", "MANAGE"], "main", "manager")
    return {user: lake.tokens.create(user).secret for user in ("admin", "manager")}


@contextmanager
def serving(arguments, **environment):
    options = {"env": os.environ | environment, "stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([LIMNO, *arguments], **options) as process:
        try:
            yield next(found[0] for line in process.stderr if (found := re.search(r"http://[\d.:]+", line)))
        finally:
            process.terminate()
