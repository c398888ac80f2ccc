"""Save a small workspace as this version makes it: `python -m tests.upgrades.save`, once for each release."""

import os
import shutil
import subprocess
import sys
import tarfile
from importlib.metadata import version
from pathlib import Path

from deltalake import DeltaTable, write_deltalake

from tests.profiling.refresh.monitored import before, rows

MADE_IN = Path("/tmp/limno-saved")


def limno(*arguments):
    command = [Path(sys.executable).with_name("limno"), *map(str, arguments)]
    environment = os.environ | {"LIMNO_HOME": str(MADE_IN / "home")}
    return subprocess.run(command, env=environment, check=True, stdout=subprocess.PIPE, text=True).stdout


def anonymous(entry):
    return entry.replace(uid=0, gid=0, uname="", gname="", deep=False)


if __name__ == "__main__":
    shutil.rmtree(MADE_IN, ignore_errors=True)
    for name, days in (("log", range(4)), ("stock", [0]), ("training", [9])):
        write_deltalake(MADE_IN / "lake" / name, rows(days, 12).drop_columns("id"))
    limno("schema", "add", "main.shop", MADE_IN / "lake")
    model = ["--problem", "classification", "--prediction", "p", "--label", "y", "--baseline", "main.shop.training"]
    limno("monitor", "create", "main.shop.log", "--time", "ts", "--backfill", "all", "--slice", "region", *model)
    limno("monitor", "create", "main.shop.stock", "--schedule", "0 0 12 * * ?")
    DeltaTable(MADE_IN / "lake" / "log").delete(before(1))
    limno("refresh", "main.shop.log")
    limno("view", "create", "main.shop.north", "SELECT * FROM main.shop.log WHERE region = 'north'")
    limno("health", "enable", "main.shop")
    limno("user", "create", "analyst")
    for privilege, on in (("USE_CATALOG", "main"), ("USE_SCHEMA", "main.shop"), ("SELECT", "main.shop.north")):
        limno("grant", privilege, on, "analyst")
    limno("destination", "create", "hook", "--type", "webhook", "--url", "http://127.0.0.1:9/hook")
    limno("incident", "route", "main.shop", "--notify", "hook")
    limno(
        "alert",
        "create",
        "empty",
        "SELECT count(*) AS n FROM main.shop.log",
        "--column",
        "n",
        "--operator",
        "=",
        "--threshold",
        "0",
    )
    with tarfile.open(Path(__file__).with_name(f"workspace-{version('limno')}.tar.xz"), "w:xz") as archive:
        for name in ("home", "lake"):
            archive.add(MADE_IN / name, name, filter=anonymous)
