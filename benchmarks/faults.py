"""Faults planted in one slice of real tables, and which of them findings catch."""

from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
FLIGHTS = {"time": "time_hour", "slices": ["origin"]}
CAR_LOAN = {
    "time": "timestamp", "slices": ["salary_range"], "problem": "classification", "prediction": "y_pred",
    "label": "repaid", "proba": ["y_pred_proba"],
}  # fmt: skip
DAY = 86_400_000_000
MEASURES = ["dep_delay", "arr_delay", "air_time", "distance", "dep_time", "arr_time"]
TEXTS = ["carrier", "dest"]
CLOCK_COLUMNS = {"year", "month", "day", "time_hour", "id", "timestamp", "period"}
KINDS = {  # each fault, the columns that it may hit, and the findings that count as finding it
    "20% nulls": (MEASURES + TEXTS, {"null_share"}),
    "values × 100": (MEASURES, {"distribution"}),
    "one-sigma shift and an outlier": (MEASURES, {"distribution"}),
    "new category on 10% of rows": (TEXTS, {"new_category"}),
    "half the rows lost": ([":table"], {"row_count"}),
}
FLIPPED = "20% of predictions flipped"


class Fault(NamedTuple):
    name: str
    start: datetime  # of its window
    column: str
    slice_value: str
    kinds: set[str]


def flights():
    return pq.read_table(DATA / "tables" / "flights.parquet")


def car_loan(name="car_loan"):
    return pq.read_table(DATA / "inference" / f"{name}.parquet")


def days_of(table, time):
    return table[time].cast(pa.int64()).to_numpy() // DAY


def replaced(table, column, values):
    return table.set_column(table.schema.get_field_index(column), column, pa.array(values).cast(table[column].type))


def dealt_at_random(seed):
    """The flights with nothing left to find: every day gets the same number of rows, drawn from the whole year."""
    table = flights()
    days = np.random.default_rng(seed).permutation(len(table)) % 365
    return replaced(table, "time_hour", (days + days_of(table, "time_hour").min()) * DAY + DAY // 2)


def flights_with_faults(seed, each=5):
    """Plant `each` faults of every kind, on different random days after the first four weeks."""
    random, table = np.random.default_rng(seed), flights()
    days, origins = days_of(table, "time_hour"), table["origin"].to_numpy()
    values = {name: table[name].fill_null(0 if name in MEASURES else "").to_numpy().copy() for name in MEASURES + TEXTS}
    is_null = {name: table[name].is_null().to_numpy() for name in values}
    sigmas = {name: pc.stddev(table[name]).as_py() for name in MEASURES}
    is_kept, faults = np.ones(len(table), np.bool_), []
    chosen = random.choice(np.arange(days.min() + 28, days.max()), each * len(KINDS), replace=False)
    for day, name in zip(chosen.tolist(), list(KINDS) * each, strict=True):
        column, origin = str(random.choice(KINDS[name][0])), str(random.choice(["EWR", "JFK", "LGA"]))
        rows = random.permutation(np.flatnonzero((days == day) & (origins == origin)))
        if name == "20% nulls":
            is_null[column][rows[: len(rows) // 5]] = True
        elif name == "values × 100":
            values[column][rows] *= 100
        elif name == "one-sigma shift and an outlier":
            values[column][rows] += round(sigmas[column])
            values[column][rows[0]] = round(random.choice([-1e4, 1e4]) * sigmas[column])
        elif name == "new category on 10% of rows":
            values[column][rows[: len(rows) // 10]] = f"Z{day % 1000}"
        else:
            is_kept[rows[: len(rows) // 2]] = False
        faults.append(Fault(name, _start(day), column, origin, KINDS[name][1]))
    for name, own in values.items():
        table = replaced(table, name, pa.array(own, mask=is_null[name]))
    return table.filter(is_kept), faults


def car_loan_with_flips(seed, days_in_window, count=5):
    """The faults go into the first 60% of the table, before the drift that its authors planted."""
    random, table = np.random.default_rng(seed), car_loan()
    windows = (days_of(table, "timestamp") - 4) // days_in_window  # weeks start on Mondays
    ranges, predictions = table["salary_range"].to_numpy(), table["y_pred"].to_numpy().copy()
    faults = []
    for window in random.choice(np.arange(windows.min() + 10, windows[len(table) * 6 // 10]), count, replace=False):
        value = str(random.choice(sorted(set(ranges))))
        rows = random.permutation(np.flatnonzero((windows == window) & (ranges == value)))
        predictions[rows[: round(len(rows) / 5)]] ^= 1
        faults.append(Fault(FLIPPED, _start(window * days_in_window + 4), ":table", value, {"model_quality"}))
    return replaced(table, "y_pred", predictions), faults


def caught(faults, findings):
    """Return for each fault whether it was found in its own window, and whether its slice was named."""
    by_place = {}
    for finding in findings.to_pylist():
        by_place.setdefault((finding["window"]["start"], finding["column_name"]), []).append(finding)
    own = [[each for each in by_place.get((f.start, f.column), []) if each["kind"] in f.kinds] for f in faults]
    return [
        (bool(found), any(each["slice_value"] == fault.slice_value for each in found))
        for fault, found in zip(faults, own, strict=True)
    ]


def flagged_windows(findings):
    return set(pc.struct_field(findings["window"], "start").to_pylist())


def _start(day):
    return datetime.fromtimestamp(int(day) * 86_400, UTC)
