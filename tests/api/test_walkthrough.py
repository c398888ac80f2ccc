"""The unmodified Databricks SDK, newest and oldest, as a user who is no admin, against a real server."""

import json
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from deltalake import write_deltalake
from scipy.stats import ks_2samp

from tests.api import walkthrough
from tests.health.tables import Feed
from tests.needs import need
from tests.server import unique
from tests.workspace.fixtures import TODAY

OLDEST = "0.68.0"  # the first with w.data_quality
OLDEST_FOLDER = Path(sys.prefix) / "oldest-sdk"


def day_of_requests(age, shift, wrong):
    random = np.random.default_rng(age)
    label = random.integers(0, 2, 400)
    return {
        "ts": [TODAY - timedelta(days=age, minutes=-n) for n in range(400)],
        "model_ver": ["v1", "v2"] * 200,
        "income": random.normal(shift, 1, 400),
        "critical": random.random(400) < 0.3,
        "label": label,
        "preds": np.where(random.random(400) < wrong, 1 - label, label),
    }


DAYS = [day_of_requests(3, 0, 0.1), day_of_requests(2, 0, 0.1), day_of_requests(1, 1, 0.4)]
TRAINING = day_of_requests(50, 0, 0.1)


def walk_with_oldest(*arguments):
    need(OLDEST_FOLDER.exists(), f"run `pip install --target {OLDEST_FOLDER} databricks-sdk=={OLDEST}`")
    command = [sys.executable, "-S", "-P", walkthrough.__file__, *arguments]
    done = subprocess.run(command, env={"PYTHONPATH": str(OLDEST_FOLDER)}, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize(
    ("sdk", "walk"), [(version("databricks-sdk"), walkthrough.walk), (OLDEST, walk_with_oldest)], ids=["new", "old"]
)
def test_the_walk_through(server, tmp_path, sdk, walk):
    name, now = unique("walk"), datetime.now(UTC)
    write_deltalake(tmp_path / "ml/requests", pa.concat_tables(map(pa.table, DAYS)))
    write_deltalake(tmp_path / "ml/training", pa.table(TRAINING))
    Feed(tmp_path / "feeds/live").steady([now - timedelta(hours=age) for age in range(400, -1, -1)])
    Feed(tmp_path / "feeds/stalled").steady([now - timedelta(hours=age) for age in range(400, 9, -1)])
    for schema in ("ml", "feeds"):
        server.lake.schemas.add(f"{name}.{schema}", tmp_path / schema)
    server.lake.schemas.add(f"{name}.out")
    token = server.user(f"{name}@example.com", ("USE_CATALOG,USE_SCHEMA,SELECT,MANAGE", name))

    found = walk(server.url, token, name)

    assert found["sdk"] == sdk
    assert found["detect_anomalies"][:2] == [["live", "Healthy"], ["stalled", "Unhealthy"]]
    metrics = found["through_data_quality"]
    assert metrics == found["through_quality_monitors"]
    pairs = [(0, TRAINING), (1, TRAINING), (1, DAYS[0]), (2, TRAINING), (2, DAYS[1])]
    assert [row[0] for row in metrics["drift"]] == ["BASELINE" if b is TRAINING else "CONSECUTIVE" for _, b in pairs]
    distances = [ks_2samp(DAYS[day]["income"], base["income"]).statistic for day, base in pairs]
    assert [float(row[1]) for row in metrics["drift"]] == pytest.approx(distances)
    assert [float(row[3]) >= 0.2 for row in metrics["drift"]] == [False, False, False, True, True]
    errors = [np.mean((day["preds"] != day["label"]) * (1 + day["critical"])) for day in DAYS]
    assert [float(value) for (value,) in metrics["errors"][-3:]] == pytest.approx(errors)
    assert [float(value) for (value,) in metrics["deltas"]] == pytest.approx(np.diff(errors))
    assert server.lake.tables.get(f"{name}.out.requests_drift_metrics").owner == f"{name}@example.com"
