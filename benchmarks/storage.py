"""What the distance to an object store costs: each job on a loopback S3 server, then with every request delayed."""

from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa
from deltalake import write_deltalake

from benchmarks import harness, wide
from benchmarks.profile import MODEL
from tests import faulty_proxy, s3

LATENCY = 0.05  # seconds


def main(peers: bool) -> None:
    with s3.running() as server, faulty_proxy.in_front_of(server.endpoint) as proxy, TemporaryDirectory() as scratch:
        bucket, folder = server.bucket(), Path(scratch)
        table = server.upload(wide.wide(1_000_000), f"{bucket}/wide")
        for hours in range(200, 0, -1):
            row = pa.table({"ts": [datetime.now(UTC) - timedelta(hours=hours)]})
            write_deltalake(folder / "feed", row, mode="append")
        server.upload(folder / "feed", f"{bucket}/feeds/feed")
        jobs = {
            "profile, 1M rows of wide in 30 files, by day": ["profile", table, "--time", "ts", *MODEL],
            "profile, 200 one-row files, as a snapshot": ["profile", f"{bucket}/feeds/feed"],
            None: ["schema", "add", "main.s", f"{bucket}/feeds", "--storage", f"{bucket}/metrics"],
            "first health scan, 200 commits": ["health", "enable", "main.s"],
            "new monitor, metric tables in the bucket": ["monitor", "create", "main.s.feed", "--time", "ts"],
            "refresh with nothing new": ["refresh", "main.s.feed"],
        }
        seconds = {name: [] for name in jobs}
        for latency in (0, LATENCY):
            environment = s3.S3(proxy.endpoint).environment | {"LIMNO_HOME": f"{folder}/home-{latency}"}
            for name, command in jobs.items():
                proxy.set(latency=latency)
                seconds[name].append(harness.run([harness.LIMNO, *command], **environment).seconds)
                if name and latency:
                    near, far, requests = *seconds[name], len(proxy.requests())
                    print(f"{name:<48}{requests:5} requests{near:7.2f} s near{far:7.2f} s far", flush=True)
