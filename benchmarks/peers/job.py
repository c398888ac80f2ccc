"""The *wide* daily job as every peer gets it. This runs in the peer's environment, with TABLE BASELINE DAYS."""

import sys

import pandas as pd
import pyarrow.parquet as pq

NUMERIC = [*(f"x{n}" for n in range(7)), *(f"price{n}" for n in range(3)), "items", "visits", "age", "customer_id"]
CATEGORICAL = ["channel", "country", "city", "product", "is_member", "region", "model_id", "label", "prediction"]


def groups():
    """Yield the rows and the baseline of the whole table, then of each region. Asked for no days, only read them."""
    # The tables are only ever appended to, so peers are spared the Delta log and read the files.
    table, baseline = (pq.read_table(path).to_pandas() for path in sys.argv[1:3])
    for frame in (table, baseline):
        frame["ts"] = frame["ts"].dt.tz_localize(None)
    table = table[table["ts"] < table["ts"].min().floor("D") + pd.Timedelta(days=int(sys.argv[3]))]
    if len(table):
        yield table, baseline
    for region, rows in table.groupby("region"):
        yield rows, baseline[baseline["region"] == region]


def days(rows):
    return (day for _, day in rows.groupby(rows["ts"].dt.floor("D")))
