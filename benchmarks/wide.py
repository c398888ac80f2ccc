"""The *wide* table: a 24-column inference log with one Delta commit a day, and its awkward relatives."""

import shutil
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pyarrow as pa
from deltalake import write_deltalake

DATA = Path(__file__).resolve().parents[1] / ".bench" / "data"
FIRST_DAY = datetime(2026, 1, 1, tzinfo=UTC)
DAYS = 30
_DAY_MICROS = 86_400_000_000


def day_of_rows(day: int, rows: int) -> pa.Table:
    """Return the same rows for the same day every time. Some columns drift as the days go by."""
    random = np.random.default_rng(day + 1000)
    start = int(FIRST_DAY.timestamp()) * 1_000_000 + day * _DAY_MICROS
    drift = max(day, 0) % DAYS / DAYS

    def with_nulls(values, share):
        return pa.array(values, mask=random.random(rows) < share)

    def text(name, choices):
        weights = 1 / np.arange(1, choices + 1)
        codes = random.choice(choices, rows, p=weights / weights.sum())
        return pa.array([f"{name}_{code}" for code in range(choices)]).take(codes)

    columns = {"ts": pa.array(start + np.sort(random.integers(0, _DAY_MICROS, rows)), pa.timestamp("us", "UTC"))}
    for index in range(7):
        values = random.normal(index * drift * (index % 3 == 0) / 10, 1 + index / 10, rows)
        columns[f"x{index}"] = with_nulls(np.exp(values) if index % 2 else values, index / 150)
    for index in range(3):
        columns[f"price{index}"] = np.round(random.lognormal(2.5 + index, 0.8, rows), 2)
    columns["items"] = random.poisson(3 + drift, rows)
    columns["visits"] = random.poisson(12, rows)
    columns["age"] = random.integers(18, 91, rows).astype(np.int32)
    columns["customer_id"] = random.integers(0, 1_000_000_000, rows)
    for name, choices in (("channel", 4), ("country", 60), ("city", 500), ("product", 5000)):
        columns[name] = text(name, choices)
    columns["is_member"] = random.random(rows) < 0.3
    columns["region"] = text("region", 5)
    columns["model_id"] = text("model", 2)
    label = random.random(rows) < 0.3
    columns["label"] = label.astype(np.int32)
    columns["prediction"] = (label ^ (random.random(rows) < 0.1 + drift / 20)).astype(np.int32)
    return pa.table(columns)


def made_once(name: str, make: Callable[[Path], None]) -> Path:
    folder, unfinished = DATA / name, DATA / f"{name}.unfinished"
    if not folder.exists():
        shutil.rmtree(unfinished, ignore_errors=True)
        make(unfinished)
        unfinished.rename(folder)
    return folder


def commits(name: str, count: int, rows_of: Callable[[int], pa.Table]) -> Path:
    def make(folder):
        for index in range(count):
            write_deltalake(folder, rows_of(index), mode="append")

    return made_once(name, make)


def wide(rows: int, days: int = DAYS) -> Path:
    return commits(f"wide-{rows}-{days}", days, lambda day: day_of_rows(day, rows // days))


def baseline() -> Path:
    return commits("baseline", 1, lambda _: day_of_rows(-1, 100_000))


def in_random_order(rows: int) -> Path:
    def rows_of(day):
        table = day_of_rows(day, rows // DAYS)
        offsets = np.random.default_rng(day).integers(0, DAYS * _DAY_MICROS, len(table))
        times = pa.array(int(FIRST_DAY.timestamp()) * 1_000_000 + offsets, table["ts"].type)
        return table.set_column(0, "ts", times)

    return commits(f"random-order-{rows}", DAYS, rows_of)


def in_small_files(rows: int, files: int = 3000) -> Path:
    def make(folder):
        for day in range(DAYS):
            table, size = day_of_rows(day, rows // DAYS), rows // files + 1
            for start in range(0, len(table), size):
                write_deltalake(folder, table.slice(start, size), mode="append")

    return made_once(f"small-files-{rows}", make)


def with_uuids(rows: int) -> Path:
    def rows_of(day):
        table = day_of_rows(day, rows // DAYS)
        digits = np.frombuffer(b"0123456789abcdef", np.uint8)[
            np.random.default_rng(day).integers(0, 16, (len(table), 36))
        ]
        digits[:, [8, 13, 18, 23]] = ord("-")
        return table.append_column("request_id", pa.array(digits.view("S36").ravel()).cast(pa.string()))

    return commits(f"uuids-{rows}", DAYS, rows_of)


def many_columns(columns: int = 1000, rows: int = 100_000) -> Path:
    def rows_of(_):
        copies = [day_of_rows(day, rows) for day in range(columns // 24 + 1)]
        named = [(f"{name}_{day}", copy[name]) for day, copy in enumerate(copies) for name in copy.column_names]
        return pa.table(dict(named[:columns]))

    return commits(f"columns-{columns}-{rows}", 1, rows_of)
