"""Walk forward through daily counts. Each day is judged as it is and cut short, knowing only the days before it."""

import json
import os
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.health.series import appends, daily_counts, other_daily_counts, seconds
from limno.health.clock import moment
from limno.health.judging import Case, judge
from limno.spec.health import HealthOptions

FIRST_JUDGED = 28
KEPT = (1, 0.75, 0.5, 0.1)
TARGETS = {"medium": (2, 60, 82, 99), "low": (1.2, 0, 85, 99), "high": None}
PROPHET_DAYS = 30  # of each series
PROPHET_ENVIRONMENT = Path(__file__).resolve().parents[2] / ".bench" / "prophet"


def limno_lows(counts, sensitivity):
    """Each day's count is one commit, judged as a scan would judge it."""
    times = seconds(counts.index) + 3 * 3600
    history, options = appends(times, counts.values), HealthOptions(sensitivity=sensitivity)
    verdicts = judge(Case(history, moment(time), options) for time in times[FIRST_JUDGED:])
    return np.array([verdict.daily.low for verdict in verdicts], float)


def z_score_lows(counts):
    recent = counts.rolling(14)
    return (recent.mean() - 3 * recent.std()).shift().values[FIRST_JUDGED:]


def prophet_lows(counts, days):
    """Prophet runs in an environment of its own, and with no network."""
    python = PROPHET_ENVIRONMENT / "bin" / "python"
    if not (PROPHET_ENVIRONMENT / "ready").exists():
        subprocess.run([sys.executable, "-m", "venv", PROPHET_ENVIRONMENT], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", "prophet"], check=True)
        (PROPHET_ENVIRONMENT / "ready").touch()
    question = {"dates": counts.index.astype(str).tolist(), "counts": counts.tolist(), "days": days.tolist()}
    answer = subprocess.run(
        ["unshare", "--net", "--map-root-user", python, Path(__file__).with_name("with_prophet.py")],
        input=json.dumps(question),
        env=os.environ | {"DO_NOT_TRACK": "1"},
        capture_output=True,
        text=True,
    )
    if answer.returncode:
        sys.exit(f"Prophet failed:\n{answer.stderr}")
    return np.array(json.loads(answer.stdout))


def rates(values, lows):
    """Return the percentage of days that fall short, untouched and for each cut."""
    return np.array([100 * np.mean(np.rint(values * kept) < lows) for kept in KEPT])


def show(name, figures, targets=None):
    note = ""
    if targets:
        is_met = figures[0] <= targets[0] and (figures[1:] >= targets[1:]).all()
        note = f"{'within' if is_met else 'MISSES'} {' / '.join(str(target or '-') for target in targets)}"
    print(f"{name:<40}{''.join(f'{figure:10.2f}' for figure in figures)}  {note}", flush=True)


def main(peers: bool) -> None:
    series = daily_counts()
    values = {name: counts.values[FIRST_JUDGED:] for name, counts in series.items()}
    lows = {"14-day z-score": {name: z_score_lows(counts) for name, counts in series.items()}}
    print(f"{'Days called short, %, mean of series':<40}{'untouched':>10}{'-25%':>10}{'-50%':>10}{'-90%':>10}")
    for sensitivity, targets in TARGETS.items():
        lows[f"Limno, {sensitivity}"] = own = {name: limno_lows(counts, sensitivity) for name, counts in series.items()}
        by_series = {name: rates(values[name], own[name]) for name in series}
        show(f"Limno, {sensitivity}", np.mean(list(by_series.values()), axis=0), targets)
        for name in series if sensitivity == "medium" else ():
            show(f"  {name}", by_series[name])
    show("14-day z-score", np.mean([rates(values[name], lows["14-day z-score"][name]) for name in series], axis=0))
    others = other_daily_counts().values()
    print(f"On {len(others)} series that the method was not developed on")
    for method, find in (
        ("Limno, medium", partial(limno_lows, sensitivity="medium")),
        ("14-day z-score", z_score_lows),
    ):
        show(f"  {method}", np.mean([rates(each.values[FIRST_JUDGED:], find(each)) for each in others], axis=0))
    if not peers:
        return
    random = np.random.default_rng(0)
    sample = {name: np.sort(random.choice(len(values[name]), PROPHET_DAYS, replace=False)) for name in series}
    lows = {method: {name: own[name][sample[name]] for name in series} for method, own in lows.items()}
    lows["Prophet"] = {name: prophet_lows(counts, sample[name] + FIRST_JUDGED) for name, counts in series.items()}
    print(f"On {PROPHET_DAYS} random days of each series")
    for method, own in lows.items():
        show(f"  {method}", np.mean([rates(values[name][sample[name]], own[name]) for name in series], axis=0))
