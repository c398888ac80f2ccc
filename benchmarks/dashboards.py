"""The pages of a large dashboard, and what the report adds to a profile."""

import shutil
import time
from datetime import UTC, datetime
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
from deltalake import write_deltalake

from benchmarks import wide
from benchmarks.harness import LIMNO, report, run
from tests.server import Server

FLIGHTS = Path(__file__).resolve().parents[2] / "shared" / "data" / "tables" / "flights.parquet"
HOME, TABLE = wide.DATA / "dashboard", "main.bench.year"
COLUMNS, DAYS, SLICES, ROWS_EACH = 200, 365, 20, 12
PAGES = {
    "overview": "",
    "overview of a slice": "?slice=region=r7",
    "columns": "?view=columns",
    "volume and nulls": "?view=volume",
    "a numeric column": "?column=x{n}",
    "a text column, in a slice": "?column=t{n}&slice=region=r3",
}


def year_of_rows() -> pa.Table:
    random, rows = np.random.default_rng(0), DAYS * SLICES * ROWS_EACH
    days, start = np.arange(rows) // (SLICES * ROWS_EACH), int(datetime(2025, 1, 1, tzinfo=UTC).timestamp())
    columns = {
        "ts": pa.array((start + days * 86_400 + random.integers(0, 86_400, rows)) * 10**6, pa.timestamp("us", "UTC")),
        "region": pa.array([f"r{number}" for number in range(SLICES)]).take(np.arange(rows) % SLICES),
    }
    words = pa.array([f"value {number}" for number in range(30)])
    for number in range(COLUMNS // 4):
        columns[f"t{number}"] = words.take(random.zipf(1.5, rows) % len(words))
    for number in range(COLUMNS - len(columns)):
        is_broken = days == random.integers(30, DAYS)
        values = random.normal(2 * is_broken, 1)
        columns[f"x{number}"] = pa.array(values, mask=random.random(rows) < number % 4 / 100)
    return pa.table(columns)


def monitored() -> Path:
    """Return a home with the table's monitor in it, made once: it has 1.5 million profile rows."""
    if not (HOME / "done").exists():
        shutil.rmtree(HOME, ignore_errors=True)
        write_deltalake(HOME / "year", year_of_rows())
        home = str(HOME / "home")
        run([LIMNO, "table", "add", TABLE, HOME / "year"], LIMNO_HOME=home)
        run([LIMNO, "monitor", "create", TABLE, "--time=ts", "--slice=region", "--backfill=all"], LIMNO_HOME=home)
        (HOME / "done").touch()
    return HOME / "home"


def pages() -> None:
    with Server(monitored()) as server:
        address = f"/dashboards/{server.lake.dashboards.get(TABLE).id}"

        def timed(query: str) -> tuple[float, int]:
            started = time.perf_counter()
            size = len(server.request("GET", address + query).raise_for_status().content)
            return time.perf_counter() - started, size

        time.sleep(3)  # until the server's own start is over
        for name, query in PAGES.items():
            (first, size), *later = (timed(query.format(n=number)) for number in range(6))
            note = f"{size / 1e3:,.0f} kB; the first time {first:.2f} s"
            report(f"200 columns, 365 days, 20 slices: {name}", median(seconds for seconds, _ in later), 0.5, note)


def reports(name: str, *arguments: object) -> None:
    with TemporaryDirectory() as out:
        command = [LIMNO, "profile", *arguments, "--out", out]
        added = median(-run([*command, "--no-report"]).seconds + run(command).seconds for _ in range(5))
        report(f"report.html adds to {name}", added, 1, f"{(Path(out) / 'report.html').stat().st_size / 1e6:.1f} MB")


def main(peers: bool) -> None:
    if FLIGHTS.exists():
        reports("the flights", FLIGHTS, "--time=time_hour", "--slice=origin")
    job = "--time=ts --slice=region --problem=classification --prediction=prediction --label=label --model-id=model_id"
    reports("wide, 1M rows, daily", wide.wide(1_000_000), *job.split(), "--baseline", wide.baseline())
    pages()
