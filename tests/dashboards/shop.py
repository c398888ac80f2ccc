"""An inference log with hostile names, in which one region's amounts tripled yesterday. Today is unfinished."""

from datetime import timedelta

import numpy as np
import pyarrow as pa
from deltalake import write_deltalake

from limno.dashboards.board import Board
from limno.dashboards.filters import Filters
from limno.dashboards.views import view_of
from limno.workspace.dashboards_data import subject_of
from tests.workspace.fixtures import TODAY

DAYS, ROWS_A_DAY = 20, 600
YESTERDAY = TODAY - timedelta(days=1)
HOSTILE = "<img src=x onerror=alert(1)>`\"'\\ ${a} %{y} &amp; </script>"
HOSTILE_VALUE = "<a href='//elsewhere.example'>it's</a><br>\\ ${b}"
METRICS = [
    {
        "name": "large",
        "type": "aggregate",
        "definition": "avg(int({{input_column}} > 60))",
        "input_columns": ["amount"],
    },
    {"name": "dearest", "type": "aggregate", "definition": "max_by(region, amount)", "output_data_type": "string"},
    {
        "name": "growth",
        "type": "drift",
        "definition": "{{current_df}}.avg - {{base_df}}.avg",
        "input_columns": ["amount"],
    },
]


def rows(ages, seed=0):
    random, ages = np.random.default_rng(seed), np.repeat(ages, ROWS_A_DAY)
    regions, chance = random.choice(["eu", "us", HOSTILE_VALUE, None], len(ages)), random.random(len(ages))
    amounts = random.normal(50, 10, len(ages)) * np.where((ages == 1) & (regions == "us"), 3, 1)
    seconds = int(TODAY.timestamp()) - ages * 86_400 + random.integers(0, 86_400, len(ages))
    return pa.table(
        {
            "ts": pa.array(seconds * 10**6, pa.timestamp("us", "UTC")),
            "region": pa.array(regions, pa.string()),
            "amount": pa.array(amounts, mask=random.random(len(ages)) < 0.02),
            "items": random.integers(1, 15, len(ages)),
            HOSTILE: random.choice(["plain", HOSTILE_VALUE, ""], len(ages)),
            "version": np.where(random.random(len(ages)) * DAYS > ages, "v<2>", "v1"),
            "chance": chance,
            "predicted": (chance > 0.5).astype(int),
            "label": (random.random(len(ages)) < chance).astype(int),
        }
    )


def everything():
    return rows(np.arange(DAYS, -1, -1))


def monitored(lake, catalog, folder):
    table, baseline = f"{catalog}.sales.orders", f"{catalog}.sales.training"
    for name, content in ((table, everything()), (baseline, rows([50] * 5, seed=1))):
        write_deltalake(folder / name, content)
        lake.tables.add(name, folder / name)
    lake.monitors.create(
        table, time="ts", granularities=["1 day", "1 week"], slices=["region", "items > 7"], baseline=baseline,
        problem="classification", prediction="predicted", label="label", proba="chance", model_id="version",
        metrics=METRICS,
    )  # fmt: skip
    assert lake.refreshes.wait(table).state == "SUCCESS"
    return lake.dashboards.get(table)


def view(lake, dashboard, **filters):
    board = Board(subject_of(lake.workspace, dashboard), Filters.parse(filters))
    return view_of(board, board.filters.view, board.filters.column)


def chart(shown, key):
    return next(each for each in shown.charts if each.key == key)


def trace(drawn, name):
    return next(each for each in drawn.figure["data"] if each.get("name") == name)


def cells(drawn):
    """A chart's table as {row: {heading: text}}."""
    headings = drawn.grid.headings
    return {row[0].text: dict(zip(headings, (cell.text for cell in row), strict=True)) for row in drawn.grid.rows}
