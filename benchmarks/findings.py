"""Findings: how many planted faults they catch, how often they raise false alarms, and what they cost."""

import json
import os
import subprocess
import time
from collections import defaultdict
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from deltalake import write_deltalake

import limno
from benchmarks import faults, wide
from benchmarks.peers import LOOPBACK_ONLY, NO_TELEMETRY, environment
from limno.profiling.refresh import refresh
from limno.workspace import queue
from limno.workspace.jobs import refresh_job
from limno.workspace.judging import Judging
from limno.workspace.session import Workspace

SEEDS = range(100, 110)  # none was looked at while the checks were written
PEER_WINDOWS = 10  # without a planted fault, of each table
WIDE = {
    "time": "ts", "slices": ["region"], "model_id": "model_id", "problem": "classification", "prediction": "prediction",
    "label": "label",
}  # fmt: skip


def detection():
    results = defaultdict(list)
    for seed in SEEDS:
        for note, (table, planted), options in (
            ("", faults.flights_with_faults(seed), faults.FLIGHTS),
            (", by week", faults.car_loan_with_flips(seed, 7), faults.CAR_LOAN | {"granularities": ["1 week"]}),
            (", by day", faults.car_loan_with_flips(seed, 1), faults.CAR_LOAN),
        ):
            findings = limno.profile(table, **options).findings
            for fault, result in zip(planted, faults.caught(planted, findings), strict=True):
                results[fault.name + note].append(result)
    results["all"] = [result for own in results.values() for result in own]
    print(f"{'Fault planted in one slice':<42}{'planted':>8}{'found':>8}{'right slice':>13}")
    for name, own in results.items():
        found, named = np.sum(own, axis=0)
        print(f"{name:<42}{len(own):>8}{found / len(own):>8.0%}{named / max(found, 1):>13.0%}")


def false_alarms():
    def days(table, **options):
        return len(faults.flagged_windows(limno.profile(table, **faults.FLIGHTS | options).findings))

    for zone in ("UTC", "America/New_York"):
        print(f"Days of the real flights with a finding, in {zone}: {days(faults.flights(), timezone=zone) / 365:.1%}")
    dealt = sum(days(faults.dealt_at_random(seed)) for seed in SEEDS)
    print(f"Days with a finding when the rows are dealt at random: {dealt} of {365 * len(SEEDS):,}")


def beside_peers():
    """Every tool sees the same few windows. The peers' reference is the first four weeks, or ten of `car_loan`."""
    random, rows = np.random.default_rng(SEEDS[0]), defaultdict(lambda: defaultdict(list))
    weekly = faults.CAR_LOAN | {"granularities": ["1 week"]}
    for quiet_name, (table, planted), options, days, references in (
        ("other days of the flights", faults.flights_with_faults(SEEDS[0], each=2), faults.FLIGHTS, 1, 28),
        ("days dealt at random", (faults.dealt_at_random(SEEDS[0]), []), faults.FLIGHTS, 1, 28),
        (None, faults.car_loan_with_flips(SEEDS[0], 7), weekly, 7, 10),
    ):
        numbers = (faults.days_of(table, options["time"]) - 4) // days
        first = numbers.min() + references

        def window_of(start, days=days, first=first):
            return int(((start - datetime(1970, 1, 5, tzinfo=UTC)).days // days) - first)

        hit = [window_of(fault.start) for fault in planted]
        others = np.setdiff1d(np.arange(numbers.max() - first), hit)
        quiet = random.choice(others, PEER_WINDOWS if quiet_name else 0, replace=False).tolist()
        alarms = {"Limno": defaultdict(list)}
        for finding in limno.profile(table, **options).findings.to_pylist():
            alarms["Limno"][window_of(finding["window"]["start"])].append(finding["column_name"])
        # The peers are spared the ids and calendar columns, which they would flag every day.
        shown = table.drop_columns([name for name in table.column_names if name in faults.CLOCK_COLUMNS])
        shown = shown.append_column("window", pa.array(numbers - first))
        with TemporaryDirectory() as folder:
            pq.write_table(shown.filter((numbers < first) | np.isin(numbers - first, hit + quiet)), f"{folder}/rows")
            for peer in ("Evidently", "NannyML"):
                alarms[peer] = _ask(peer.lower(), f"{folder}/rows", references)
        for tool, own in alarms.items():
            for fault, window in zip(planted, hit, strict=True):
                rows[f"found: {fault.name}"][tool].append(fault.column in own[window])
            for window in quiet:
                rows[f"alarms: {quiet_name}"][tool].append(bool(own[window]))
    print(f"{'':<42}" + "".join(f"{tool:>12}" for tool in alarms))
    for name, tools in rows.items():
        print(f"{name:<42}" + "".join(f"{f'{sum(own)} of {len(own)}':>12}" for own in tools.values()))


def _ask(peer, path, references):
    command = [*LOOPBACK_ONLY, environment(peer), Path(__file__).with_name("peers") / f"alarms_{peer}.py"]
    answer = subprocess.run(
        [*command, path, str(references)], env=os.environ | NO_TELEMETRY, capture_output=True, text=True
    )
    if answer.returncode:
        raise SystemExit(f"{peer} failed:\n{answer.stderr}")
    return {int(window): columns for window, columns in json.loads(answer.stdout.splitlines()[-1]).items()}


def _report(workload, pairs):
    computing, judging = map(median, zip(*pairs, strict=True))
    print(
        f"{workload:<50}{computing:6.2f} s, and findings {judging:5.2f} s: {judging / computing:4.0%} more", flush=True
    )


def cost_of_one_profile(workload, source, **options):
    pairs = []
    for _ in range(3):
        with TemporaryDirectory() as folder:
            started = time.perf_counter()
            result = limno.profile(source, out=folder, report=False, **options)  # a report would judge
            computed = time.perf_counter()
            len(result.findings)
            pairs.append((computed - started, time.perf_counter() - computed))
    _report(workload, pairs)


def cost_of_one_more_day(history):
    """In a warm worker, so that start-up, which findings hardly add to, does not flatter them."""
    with TemporaryDirectory() as folder:
        workspace, path = Workspace(Path(folder) / "home"), Path(folder) / "wide"
        write_deltalake(path, pa.concat_tables(wide.day_of_rows(day, 20_000) for day in range(history)))
        lake, pairs = workspace.as_admin(), []
        lake.tables.add("main.bench.wide", path)
        monitor = lake.monitors.create("main.bench.wide", baseline=str(wide.baseline()), backfill="all", **WIDE)
        claim = replace(queue.claim(workspace.store), full=False)
        for day in range(history, history + 4):
            write_deltalake(path, wide.day_of_rows(day, 10_000_000 // wide.DAYS), mode="append")
            started = time.perf_counter()
            job = refresh_job(workspace, monitor, Path(folder) / "scratch", claim)
            opened = time.perf_counter()
            judging = Judging(workspace, monitor, job)
            prepared = time.perf_counter()
            changed_from = refresh(job).changed_from
            refreshed = time.perf_counter()
            judging.finish(changed_from)
            pairs.append((opened - started + refreshed - prepared, prepared - opened + time.perf_counter() - refreshed))
    _report(f"one more day of wide 10M, after {history}", pairs[1:])


def costs():
    options = WIDE | {"baseline": wide.baseline()}
    cost_of_one_profile("flights, daily", faults.DATA / "tables" / "flights.parquet", **faults.FLIGHTS)
    cost_of_one_profile("wide 1M, daily", wide.wide(1_000_000), **options)
    cost_of_one_profile("wide 1M, hourly and daily", wide.wide(1_000_000), granularities=["1 hour", "1 day"], **options)
    for history in (30, 300):
        cost_of_one_more_day(history)


def main(peers: bool) -> None:
    if not faults.DATA.exists():
        print(f"Skipped: the data is not at {faults.DATA}.")
        return
    detection()
    false_alarms()
    costs()
    if peers:
        beside_peers()
