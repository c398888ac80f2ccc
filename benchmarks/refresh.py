"""`limno refresh` as a whole process: after one more day, with nothing changed, and with custom metrics."""

import json
import os
import shutil
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from deltalake import write_deltalake

from benchmarks import harness, wide
from benchmarks.profile import MODEL, RUNS

TABLE, ROWS_A_DAY = "main.bench.wide", 10_000_000 // wide.DAYS
ERROR = "avg(CASE WHEN {{prediction_col}} = {{label_col}} THEN 0 WHEN is_member THEN 2 ELSE 1 END)"
FIVE_METRICS = [
    {"name": "weighted_error", "type": "aggregate", "definition": ERROR},
    {"name": "revenue", "type": "aggregate", "definition": "sum(price0 * items)"},
    {
        "name": "mean_square",
        "type": "aggregate",
        "input_columns": ["x0", "x1"],
        "definition": "avg(`{{input_column}}` * `{{input_column}}`)",
    },
    {"name": "rms", "type": "derived", "input_columns": ["x0", "x1"], "definition": "sqrt(mean_square)"},
    {
        "name": "error_delta",
        "type": "drift",
        "definition": "{{current_df}}.weighted_error - {{base_df}}.weighted_error",
    },
]


def refreshes(days, metrics=()):
    """Return the median seconds of a refresh after one more day, of one after no change, and of a full one."""
    history = wide.wide(10_000_000 * days // wide.DAYS, days)
    with TemporaryDirectory(dir=wide.DATA) as name:
        folder = Path(name)
        shutil.copytree(history, folder / "table", copy_function=os.link)
        (folder / "metrics.json").write_text(json.dumps(metrics))

        def limno(*arguments):
            return harness.run([harness.LIMNO, *arguments], LIMNO_HOME=str(folder / "home")).seconds

        limno("table", "add", TABLE, folder / "table")
        options = [
            "--time",
            "ts",
            "--backfill",
            "all",
            "--baseline",
            wide.baseline(),
            "--metrics",
            folder / "metrics.json",
        ]
        limno("monitor", "create", TABLE, *MODEL, *options)
        full = median(limno("refresh", TABLE, "--full") for _ in range(3 if days == wide.DAYS else 1))
        after_a_day = []
        for day in range(days, days + RUNS):
            write_deltalake(folder / "table", wide.day_of_rows(day, ROWS_A_DAY), mode="append")
            after_a_day.append(limno("refresh", TABLE))
        return median(after_a_day), median(limno("refresh", TABLE) for _ in range(RUNS)), full


def main(peers: bool) -> None:
    one_day, unchanged, full = refreshes(wide.DAYS)
    harness.report("refresh of all of wide, 10M rows", full)
    harness.report("refresh after one more day", one_day, 3)
    harness.report("refresh when nothing changed", unchanged, 1)
    harness.report("refresh after one more day, with ten times the history", refreshes(10 * wide.DAYS)[0], 3)
    custom_day, _, custom_full = refreshes(wide.DAYS, FIVE_METRICS)
    harness.report("five custom metrics: all", custom_full, note=f"adds {custom_full / full - 1:.0%} (target 50%)")
    harness.report(
        "five custom metrics: one more day", custom_day, note=f"adds {custom_day / one_day - 1:.0%} (target 50%)"
    )
