"""Small tables on the shared server."""

from datetime import timedelta

import pyarrow as pa
from deltalake import write_deltalake

from tests.server import unique
from tests.workspace.fixtures import TODAY


def add_predictions(server, folder, name="predictions", **more):
    """Three days of a classifier's log, in a catalog of its own. Return the table's full name."""
    rows = range(60)
    columns = {
        "ts": [TODAY - timedelta(days=1 + row % 3) for row in rows],
        "model": ["v1", "v2"] * 30,
        "region": [("eu", "us", "apac", "eu")[row % 4] for row in rows],
        "amount": [float(row) for row in rows],
        "guess": [row % 2 for row in rows],
        "truth": [row % 3 % 2 for row in rows],
    }
    write_deltalake(folder, pa.table(columns | {column: [value] * 60 for column, value in more.items()}))
    return server.lake.tables.add(f"{unique('shop')}.ml.{name}", str(folder)).full_name
