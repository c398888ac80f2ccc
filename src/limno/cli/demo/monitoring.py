"""What the shop's data team would set up, through the same operations as anyone else."""

from collections.abc import Callable
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from limno.cli.demo.lakehouse import write_lakehouse
from limno.errors import LimnoError
from limno.runtime.runner import Runner
from limno.spec.lineage import Run
from limno.workspace.session import Session, Workspace
from limno.workspace.store import now

_SCHEMAS = {
    "sales": "Orders and what became of them, loaded each night.",
    "supply": "Warehouses, loaded each night.",
    "web": "The clickstream, loaded each hour.",
    "customers": "Accounts, reviews and support, loaded each night.",
    "ml": "The model that guesses which orders will be sent back.",
}
_COMMENTS = {
    "sales.orders": "One row for each order, with its amount in US dollars.",
    "sales.payments": "One row for each attempt to pay.",
    "supply.stock_counts": "Each night's count of every shelf.",
    "ml.returns_predictions": "Every prediction served. Labels are merged in three days later.",
    "ml.returns_training": "The held-out rows that both versions were tested on.",
}
_REVENUE = """SELECT to_date(ordered_at) AS day, region, count(*) AS orders, round(sum(amount), 2) AS revenue
FROM main.sales.orders
GROUP BY ALL"""
_MONITORS: dict[str, dict[str, Any]] = {
    "main.sales.orders": {
        "time": "ordered_at",
        "slices": ["region", "channel"],
        "exclude": ["order_id", "customer_id"],
        "metrics": [{"name": "items_sold", "type": "aggregate", "definition": "sum(items)"}],
    },
    "main.sales.payments": {"time": "paid_at", "slices": ["provider"], "exclude": ["payment_id", "order_id"]},
    "main.ml.returns_predictions": {
        "time": "predicted_at",
        "slices": ["category", "is_new_customer = true"],
        "baseline": "main.ml.returns_training",
        "problem": "classification",
        "prediction": "will_return",
        "label": "was_returned",
        "proba": "score",
        "model_id": "model_version",
    },
}
# Each job with its input, its output and how its latest run ended.
_JOBS = (
    ("ingest_clickstream", None, "main.web.page_views", "FAILED"),
    ("build_sessions", "main.web.page_views", "main.web.sessions", "SUCCESS"),
    ("load_orders", None, "main.sales.orders", "SUCCESS"),
    ("plan_shipments", "main.sales.orders", "main.supply.shipments", "SUCCESS"),
    ("import_stock_counts", None, "main.supply.stock_counts", "SUCCESS"),
)
_DECLINES = """SELECT round(100 * count_if(status = 'declined') / count(*), 1) AS percent_declined
FROM main.sales.payments
WHERE paid_at >= current_date() - INTERVAL 2 DAYS"""


def build(workspace: Workspace, progress: Callable[[str, float], None]) -> None:
    lake, time = workspace.as_admin(), now()
    with Runner(workspace) as runner:
        runner.start()  # it loads its libraries while the tables are written
        progress("Writing six weeks of a web shop's tables", 0)
        write_lakehouse(workspace.home / "lake", time)
        _catalogue(lake, workspace.home / "lake", time)
        for done, (table, settings) in enumerate(_MONITORS.items(), 1):
            progress(f"Profiling {table}", done / (len(_MONITORS) + 2))
            shared = {"backfill": "all", "output_schema": "main.monitoring", "assets_dir": "/Shared/shop"}
            lake.monitors.create(table, schedule="0 0 3 * * ?", **shared, **settings)
            runner.run_next()
            if failure := lake.monitors.get(table).failure:
                raise LimnoError(f"The demo could not profile {table}. {failure}")
    progress("Scanning for late and short tables", 0.9)
    for schema in _SCHEMAS:
        lake.health.enable(f"main.{schema}")
    name = "Too many declined payments"
    lake.alerts.create(name, query=_DECLINES, column="percent_declined", operator=">", threshold=8)
    lake.alerts.run(name)


def _catalogue(lake: Session, folder: Path, time: datetime) -> None:
    for schema, comment in _SCHEMAS.items():
        lake.schemas.add(f"main.{schema}", str(folder / schema), comment=comment)
    for table, comment in _COMMENTS.items():
        lake.tables.update(f"main.{table}", comment=comment)
    lake.schemas.add("main.monitoring", comment="The metric tables that profiles write.")
    lake.views.create("main.sales.daily_revenue", _REVENUE, comment="What the finance report reads.")
    lake.groups.create("analysts")
    lake.grants.grant(("USE_CATALOG",), "main", "analysts")
    lake.grants.grant(("USE_SCHEMA", "SELECT"), "main.sales", "analysts")
    ran = {"namespace": "shop", "run_id": "1", "time": time - timedelta(minutes=20)}
    lake.lineage.record(
        [
            Run.parse(ran | {"name": job, "state": state, "inputs": [[read]] if read else [], "outputs": [[written]]})
            for job, read, written, state in _JOBS
        ]
    )
