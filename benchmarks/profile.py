"""`limno profile` on each workload, as a whole process with its output written, beside the read floor and the peers."""

from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks import harness, wide
from benchmarks.peers import PEERS, time_peer

FLIGHTS = Path(__file__).resolve().parents[2] / "shared" / "data" / "tables" / "flights.parquet"
RUNS = 3
MODEL = ["--slice", "region", "--model-id", "model_id", "--problem", "classification"]
MODEL += ["--prediction", "prediction", "--label", "label"]


def timed(name, arguments, target=None, plain=None, runs=RUNS):
    """Alternate with the read floor, so that both meet the same machine. Return the median in seconds and in R."""
    with TemporaryDirectory() as out:
        command = [harness.LIMNO, "profile", *arguments, "--out", out]
        costs = [(harness.run(command), harness.read_floor()) for _ in range(runs + 1)][1:]
    seconds, r = median(cost.seconds for cost, _ in costs), median(floor for _, floor in costs)
    note = f"{max(cost.peak_gb for cost, _ in costs):.2f} GB" + (
        f", {seconds / r / plain:.2f} × the plain job" if plain else ""
    )
    harness.report(name, seconds, target, note, r)
    return seconds, seconds / r


def main(peers: bool) -> None:
    small, large, snapshot = (
        wide.wide(1_000_000),
        wide.wide(10_000_000),
        [*MODEL, "--baseline", wide.baseline(), "--no-report"],
    )
    daily = [*snapshot, "--time", "ts"]
    ours, _ = timed("wide, 1M rows, daily", [small, *daily])
    for name in PEERS if peers else ():
        timing = time_peer(name, small, wide.baseline())
        harness.report(f"  {name}", timing.seconds, note=f"{timing.seconds / ours:.0f} × Limno's time; {timing.note}")
    _, plain = timed("wide, 10M rows, daily", [large, *daily], 5)
    timed("wide, 10M rows, snapshot", [large, *snapshot], 6)
    timed("wide, 1M rows, hourly and daily", [small, *daily, "--granularity", "1h", "--granularity", "1d"], 12)
    if FLIGHTS.exists():
        flights = [FLIGHTS, "--time", "time_hour", "--slice", "origin"]
        timed("flights, daily, by origin", [*flights, "--no-report"], 3)
        timed("flights, with the HTML report", flights)
    for name, make in (
        ("in random row order", wide.in_random_order),
        ("in 3,000 files", wide.in_small_files),
        ("with UUIDs", wide.with_uuids),
    ):
        timed(f"wide, 10M rows, {name}", [make(10_000_000), *daily], round(2 * plain, 1), plain)
    timed("1,000 columns × 100,000 rows, snapshot", [wide.many_columns(), "--no-report"], 6)
    harness.report("limno --help", median(harness.run([harness.LIMNO, "--help"]).seconds for _ in range(RUNS)), 0.3)
