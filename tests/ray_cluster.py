"""A real Ray head with two worker nodes. Use it only in a network namespace that has nothing but loopback."""

import os
import shutil
import tempfile
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def cluster():
    assert [route for route in Path("/proc/net/route").read_text().splitlines()[1:] if route.strip()] == []
    home = tempfile.mkdtemp(prefix="ray")  # for its token and logs; short, since it holds sockets
    os.environ |= {
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_memory_monitor_refresh_ms": "0",
        "HOME": home,
        "RAY_TMPDIR": home,
    }
    import ray
    from ray.cluster_utils import Cluster

    small = {"object_store_memory": 200_000_000, "node_ip_address": "127.0.0.1"}
    nodes = Cluster(initialize_head=True, head_node_args={"num_cpus": 0, "include_dashboard": False, **small})
    try:
        workers = [nodes.add_node(num_cpus=1, **small) for _ in range(2)]
        os.environ["RAY_ADDRESS"] = nodes.address
        yield nodes, workers
    finally:
        ray.shutdown()
        nodes.shutdown()
        shutil.rmtree(home, ignore_errors=True)
