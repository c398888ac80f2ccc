"""A made-up shop whose days are alike but for a weekly pattern, and ways to break it."""

from datetime import UTC, datetime, timedelta

import numpy as np
import pyarrow as pa

import limno

MONDAY = datetime(2024, 4, 1, tzinfo=UTC)
DAY = timedelta(days=1)


def shop(windows=40, rows=900, *, seed=0, start=MONDAY, step=DAY, weekend=1.0):
    """Return columns of NumPy arrays. `window` numbers each row's window, and is left out of the table."""
    random = np.random.default_rng(seed)
    sizes = [random.poisson(rows * (weekend if (start + n * step).weekday() >= 5 else 1)) for n in range(windows)]
    window, size = np.repeat(np.arange(windows), sizes), sum(sizes)
    label = random.integers(0, 2, size)
    return {
        "window": window,
        "ts": (start.timestamp() * 1e6 + np.sort(window + random.random(size)) * step.total_seconds() * 1e6).astype(
            int
        ),
        "region": random.choice(["eu", "us", "asia"], size, p=[0.4, 0.35, 0.25]).astype(object),
        "channel": random.choice(["web", "app", "shop", "phone"], size, p=[0.5, 0.3, 0.15, 0.05]).astype(object),
        "amount": random.lognormal(3, 0.8, size),
        "weight": np.where(random.random(size) < 0.02, np.nan, random.normal(50, 10, size)),
        "items": random.poisson(2, size),
        "model": random.choice(["v1", "v2"], size).astype(object),
        "label": label,
        "prediction": label ^ (random.random(size) < 0.08),
    }


def where(columns, windows, share=1.0, **equal):
    chosen = np.isin(columns["window"], windows) & (np.random.default_rng(1).random(len(columns["window"])) < share)
    for name, value in equal.items():
        chosen &= columns[name] == value
    return chosen


def only(columns, kept):
    return {name: values[kept] for name, values in columns.items()}


def table_of(columns):
    """NaN becomes null."""
    arrays = {name: pa.array(values, from_pandas=True) for name, values in columns.items() if name != "window"}
    return pa.table(arrays | {"ts": arrays["ts"].cast(pa.timestamp("us", "UTC"))})


def profile(columns, **options):
    return limno.profile(table_of(columns), **{"time": "ts", "slices": ["region"]} | options)


def findings_of(columns, **options):
    return [finding for judgement in profile(columns, **options).judgements for finding in judgement.findings]


def gist(findings, start=MONDAY, step=DAY):
    return [((each.window.start - start) // step, each.kind, each.column_name, each.slice_value) for each in findings]
