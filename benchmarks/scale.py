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


def cost(rows, *options):
    with TemporaryDirectory(dir=wide.DATA) as out:
        arguments = [wide.wide(rows), *MODEL, "--baseline", wide.baseline(), "--no-report", "--out", out, *options]
        return harness.run([harness.LIMNO, "profile", *arguments])


def main(peers: bool) -> None:
    for name, options in (("daily", ["--time", "ts"]), ("snapshot", [])):
        _, small, _, large = (
            cost(rows, *options, "--memory", "2GB") for rows in (LARGE // 10, LARGE // 10, LARGE, LARGE)
        )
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
