"""Real daily counts and commit times, read where they lie."""

from pathlib import Path

import numpy as np
import pandas as pd

from limno.health.history import History

SHARED_DATA = Path(__file__).resolve().parents[3] / "shared" / "data"


def daily_counts() -> dict[str, pd.Series]:
    counts = {
        file.stem.removesuffix("_daily"): pd.read_csv(file, parse_dates=["date"], index_col="date")["count"]
        for file in sorted(SHARED_DATA.glob("volume/*_daily.csv"))
    }
    taxi = pd.read_parquet(SHARED_DATA / "volume/nab_series.parquet").query("series == 'realKnownCause/nyc_taxi'")
    counts["nyc_taxi"] = taxi.groupby(taxi.timestamp.dt.floor("D")).value.sum()
    flights = pd.read_parquet(SHARED_DATA / "tables/flights.parquet", columns=["year", "month", "day", "origin"])
    for origin in ("EWR", "LGA"):
        counts[f"flights_{origin}"] = _flights_from(flights, origin)
    return counts


def other_daily_counts() -> dict[str, pd.Series]:
    """Series that played no part in choosing the method or its constants."""
    flights = pd.read_parquet(SHARED_DATA / "tables/flights.parquet", columns=["year", "month", "day", "origin"])
    counts = {"flights_JFK": _flights_from(flights, "JFK")}
    nab = pd.read_parquet(SHARED_DATA / "volume/nab_series.parquet")
    for name, tweets in nab[nab.series.str.startswith("realTweets")].groupby("series"):
        counts[name] = tweets.groupby(tweets.timestamp.dt.floor("D")).value.sum().iloc[1:-1]  # whole days
    return counts


def _flights_from(flights, origin):
    return pd.to_datetime(flights[flights.origin == origin][["year", "month", "day"]]).value_counts().sort_index()


def commit_times() -> dict[str, np.ndarray]:
    commits = pd.read_parquet(SHARED_DATA / "freshness/commit_times.parquet")
    return {name: np.sort(seconds(group.committed_at)) for name, group in commits.groupby("series")}


def seconds(times) -> np.ndarray:
    return times.to_numpy("datetime64[s]").astype(float)


def appends(times: np.ndarray, rows: np.ndarray) -> History:
    rows = np.asarray(rows, float)
    return History(times, rows, np.cumsum(rows), rows, np.empty((len(times), 0)))
