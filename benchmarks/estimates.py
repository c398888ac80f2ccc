"""Quality estimated without labels, beside NannyML's CBPE. Both are timed in process, from Parquet files, warm."""

import os
import subprocess
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import limno
from benchmarks import harness, wide
from benchmarks.peers import LOOPBACK_ONLY, NO_TELEMETRY, environment

MODEL = {"problem": "classification", "prediction": "prediction", "label": "label", "proba": "score"}


def write_log(path, rows, days, first_day):
    random = np.random.default_rng(rows)
    chance = random.beta(0.6, 0.8, rows)
    seconds = wide.FIRST_DAY.timestamp() + (first_day + np.sort(random.random(rows)) * days) * 86_400
    columns = {"ts": pa.array((seconds * 1e6).astype(np.int64), pa.timestamp("us")), "score": chance**1.3}
    columns |= {"prediction": (chance > 0.5).astype(int), "label": (random.random(rows) < chance).astype(int)}
    if first_day >= 0:
        columns["label"] = pa.nulls(rows, pa.int64())  # not known yet
    pq.write_table(pa.table(columns), path)
    return path


def main(peers: bool) -> None:
    for rows, days in ((50_000, 10), (50_000, 300), (1_000_000, 30)):
        with TemporaryDirectory() as folder:
            baseline = write_log(Path(folder, "baseline.parquet"), min(rows, 100_000), days, -days)
            log = write_log(Path(folder, "log.parquet"), rows, days, 0)
            seconds = []
            for _ in range(4):
                started = time.perf_counter()
                limno.profile(
                    log, time="ts", baseline=baseline, exclude=["ts", "score", "prediction", "label"], **MODEL
                )
                seconds.append(time.perf_counter() - started)
            harness.report(f"five estimates, {rows:,} rows in {days} days", ours := median(seconds[1:]))
            if peers:
                script = Path(__file__).with_name("peers") / "estimates_nannyml.py"
                command = [*LOOPBACK_ONLY, environment("nannyml"), script, baseline, log]
                theirs = float(
                    subprocess.run(command, env=os.environ | NO_TELEMETRY, check=True, stdout=subprocess.PIPE).stdout
                )
                harness.report("  nannyml", theirs, note=f"{theirs / ours:.0f} × Limno's time (target 10)")
