"""100M rows under a memory limit, and on Ray. The tables take 8 GB, and sorting the snapshot 20 GB more."""

import shutil
import subprocess
import sys
from importlib.util import find_spec
from tempfile import TemporaryDirectory

from benchmarks import harness, wide
from benchmarks.peers import LOOPBACK_ONLY
from benchmarks.profile import MODEL

LARGE = 100_000_000


def job(rows, out, *options):
    return ["profile", wide.wide(rows), *MODEL, "--baseline", wide.baseline(), "--no-report", "--out", out, *options]


def cost(rows, *options):
    with TemporaryDirectory(dir=wide.DATA) as out:
        return harness.run([harness.LIMNO, *job(rows, out, *options)])


def print_task_costs(rows, *options):
    with TemporaryDirectory(dir=wide.DATA) as out:
        command = [sys.executable, "-m", "benchmarks.task_costs", *job(rows, out, *options)]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def main(peers: bool) -> None:
    for name, options in (("daily", ["--time", "ts"]), ("snapshot", [])):
        limited = [*options, "--memory", "2GB"]
        print_task_costs(LARGE, *limited)  # which also warms the files
        large, _, small = (cost(rows, *limited) for rows in (LARGE, LARGE // 10, LARGE // 10))
        harness.report(f"wide, 10M rows, {name}, --memory 2GB", small.seconds, note=f"{small.peak_gb:.2f} GB")
        note = f"{large.peak_gb:.2f} GB, {large.seconds / small.seconds:.1f} × the time of 10M (target 12)"
        harness.report(f"wide, 100M rows, {name}, --memory 2GB", large.seconds, note=note)
    if find_spec("ray") and shutil.which("unshare"):
        subprocess.run([*LOOPBACK_ONLY, sys.executable, "-m", "benchmarks.scale"], check=True)


def beside_ray():
    from tests.ray_cluster import cluster

    local = cost(LARGE, "--time", "ts").seconds
    with cluster():
        _, on_ray = (cost(rows, "--time", "ts", "--executor", "ray").seconds for rows in (LARGE // 100, LARGE))
    harness.report("wide, 100M rows, daily, default memory", local)
    harness.report("  on a Ray head with two worker nodes", on_ray, note=f"adds {on_ray / local - 1:.0%} (target 30%)")


if __name__ == "__main__":
    beside_ray()
