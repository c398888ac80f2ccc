"""A typical alert query on a million metric rows, in a process that is already up."""

import tempfile
import time
from statistics import median

import numpy as np
import pyarrow as pa

from benchmarks.harness import report
from limno.lake.opening import open_source
from limno.lake.storage import locate
from limno.lake.types import TIMESTAMP
from limno.lake.writing import commit, write_file
from limno.sql.queries import parse_query

_FILES, _ROWS = 20, 50_000
_HOUR = 3_600_000_000
_ALERT = """SELECT max_by(avg, window.end) FROM metrics
    WHERE column_name = 'column_7' AND log_type = 'INPUT' AND slice_key IS NULL AND model_id = '*'"""


def _metric_rows(number: int) -> pa.Table:
    row = np.arange(_ROWS)
    start = (number * _ROWS + row) // 500 * _HOUR
    bounds = [pa.array(times, TIMESTAMP) for times in (start, start + _HOUR)]
    offsets = np.arange(_ROWS + 1, dtype=np.int32) * 1001
    return pa.table(
        {
            "window": pa.StructArray.from_arrays(bounds, ["start", "end"]),
            "log_type": ["INPUT"] * _ROWS,
            "slice_key": [None if n % 5 == 0 else "region" for n in row // 25],
            "model_id": [("*", "1", "2", "3")[n % 4] for n in row // 125],
            "column_name": [f"column_{n}" for n in row % 25],
            "avg": np.random.default_rng(number).normal(size=_ROWS),
            "quantiles": pa.ListArray.from_arrays(offsets, np.zeros(offsets[-1])),
        }
    )


def main(peers: bool = False) -> None:
    with tempfile.TemporaryDirectory() as folder:
        location = locate(folder)
        files = [write_file(location, _metric_rows(number)) for number in range(_FILES)]
        commit(location, _metric_rows(0).schema, add=files)
        for windows, text in (("every window", _ALERT), ("the last day", f"{_ALERT} AND window.start > '1970-03-24'")):
            times = []
            for _ in range(6):
                started = time.perf_counter()
                parse_query(text).run(lambda name: open_source(folder))
                times.append(time.perf_counter() - started)
            report(f"alert query on 1M metric rows, {windows}", median(times[1:]), 0.3)


if __name__ == "__main__":
    main()
