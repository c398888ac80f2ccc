"""A scikit-learn model under `mlflow models serve`, queried by the Databricks SDK and scraped by Prometheus."""

import json
import os
import re
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path

import httpx
import numpy as np
import pyarrow as pa
import pytest
from databricks.sdk.errors import BadRequest
from databricks.sdk.service.serving import DataframeSplitInput
from deltalake import write_deltalake
from sklearn.metrics import accuracy_score

from tests.needs import need, program
from tests.server import eventually, unique
from tests.workspace.fixtures import TODAY

MLFLOW = Path(sys.prefix, "mlflow", "bin")  # an environment of its own
ROWS = 400  # a request
dice = np.random.default_rng(3)


def applicants(count, income=5):
    inputs = {"income": dice.normal(income, 1, count).tolist(), "debt": dice.gamma(2, 1, count).tolist()}
    repaid = np.array(inputs["income"]) - inputs["debt"] + dice.normal(0, 1, count) > 3
    return inputs, repaid.astype(int).tolist()


@contextmanager
def running(command, log, **options):
    with log.open("w") as output:
        process = subprocess.Popen(command, stdout=output, stderr=output, start_new_session=True, **options)

    def address(pattern):
        assert process.poll() is None, log.read_text()
        return (found := re.search(pattern, log.read_text())) and f"http://{found[1]}"

    try:
        yield lambda pattern: eventually(lambda: address(pattern))
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@pytest.fixture
def mlflow_url(tmp_path):
    need((MLFLOW / "mlflow").exists(), "MLflow's environment is not there: run `make test`")
    quiet = {"MLFLOW_DISABLE_TELEMETRY": "true", "DO_NOT_TRACK": "true", "PATH": f"{MLFLOW}:{os.environ['PATH']}"}
    options = {"env": os.environ | quiet, "cwd": tmp_path}
    inputs, labels = applicants(2000)
    (tmp_path / "rows.json").write_text(json.dumps({"inputs": inputs, "labels": labels}))
    training = [MLFLOW / "python", Path(__file__).with_name("train.py"), "rows.json", "model"]
    subprocess.run(training, check=True, capture_output=True, **options)
    # MLflow passes no port 0 on to uvicorn, which then reads its own variable.
    options["env"] |= {"UVICORN_PORT": "0"}
    serving = [MLFLOW / "mlflow", "models", "serve", "-m", "model", "--env-manager", "local", "--port", "0"]
    with running(serving, tmp_path / "mlflow.log", **options) as address:
        yield address(r"Uvicorn running on http://(\S+)")


@contextmanager
def scraping(server, name, token, folder):
    """Give a function that answers a PromQL query with one number, or None."""
    job = {
        "job_name": "limno",
        "scrape_interval": "1s",
        "metrics_path": f"/api/2.0/serving-endpoints/{name}/metrics",
        "authorization": {"credentials": token},
        "static_configs": [{"targets": [server.url.removeprefix("http://")]}],
    }
    (folder / "prometheus.yml").write_text(json.dumps({"scrape_configs": [job]}))
    flags = ["--config.file=prometheus.yml", "--storage.tsdb.path=tsdb", "--web.listen-address=127.0.0.1:0"]
    with running([program("prometheus"), *flags], folder / "prometheus.log", cwd=folder) as address:
        url = address(r'msg="Listening on" address=(\S+)')

        def ask(query):
            reply = httpx.get(f"{url}/api/v1/query", params={"query": query}, trust_env=False, timeout=60)
            results = reply.json()["data"]["result"] if reply.is_success else []  # 503 while it starts
            return float(results[0]["value"][1]) if results else None

        yield ask


def test_drift_opens_an_incident_labels_give_accuracy_and_prometheus_counts_it_all(
    server, mlflow_url, cli, monkeypatch, tmp_path
):
    monkeypatch.setenv("LIMNO_HOME", str(server.home))
    lake, serving, name, schema = server.lake, server.sdk().serving_endpoints, unique("loans"), f"main.{unique('ml')}"
    write_deltalake(tmp_path / "training", pa.table(applicants(5000)[0]))
    outcomes = pa.schema({"loan_id": pa.int64(), "repaid": pa.int64()})
    write_deltalake(tmp_path / "outcomes", outcomes.empty_table())
    for table in ("training", "outcomes"):
        lake.tables.add(f"{schema}.{table}", tmp_path / table)
    # The monitor's time is an input here, so that the test need not wait for a day to end.
    options = f"""--schema {schema} --problem classification --baseline {schema}.training --time applied_at
        --column-type applied_at=timestamp --labels {schema}.outcomes --label repaid --label-key loan_id"""
    created = cli("endpoint", "create", name, "--model", f"v1={mlflow_url}", *options.split())
    assert created.code == 0, created.err
    token = server.user(scraper := unique("prometheus"))
    assert cli("endpoint", "grant", name, "CAN_VIEW", scraper).code == 0

    def send(days_ago, income):
        """One request in each shape. Return the loans with their outcomes and their predictions."""
        loans = []
        for shape in ("dataframe_records", "dataframe_split", "instances", "inputs"):
            inputs, repaid = applicants(ROWS, income)
            inputs["loan_id"] = dice.integers(2**50, size=ROWS).tolist()
            inputs["applied_at"] = [(TODAY - timedelta(days=days_ago, hours=-9)).isoformat()] * ROWS
            records = pa.table(inputs).to_pylist()
            split = DataframeSplitInput(columns=list(inputs), data=[list(record.values()) for record in records])
            body = {"dataframe_split": split, "inputs": inputs}.get(shape, records)
            loans += zip(inputs["loan_id"], repaid, serving.query(name, **{shape: body}).predictions, strict=True)
        return loans

    def catch_up():
        outcome = cli("unpack", f"{schema}.{name}_payload")
        assert outcome.code == 0, outcome.err
        return lake.unpackings.get(f"{schema}.{name}_payload").predictions

    def accuracies():
        return lake.sql(
            f"""SELECT accuracy_score FROM {schema}.{name}_unpacked_profile_metrics
            WHERE column_name = ':table' AND log_type = 'INPUT' AND __db_model_id = '{name}_v1' ORDER BY window.start"""
        )[0].to_pylist()

    with scraping(server, name, token, tmp_path) as ask:
        eventually(lambda: ask("sum(limno_endpoint_requests_total)") == 0 and ask("up") == 1)
        days = [send(3, income=5), send(2, income=5), send(1, income=3)]
        with pytest.raises(BadRequest, match="Failed to enforce schema"):
            serving.query(name, dataframe_records=[{"income": 1.0}])
        eventually(lambda: catch_up() == 12 * ROWS)

        table = f"{schema}.{name}_unpacked"
        (incident,) = eventually(lambda: lake.incidents.list(table))
        assert "income" in {problem.signal.column for problem in incident.problems}
        assert {problem.signal.window_start for problem in incident.problems} == {TODAY - timedelta(days=1)}
        assert accuracies() == [None] * 3

        ids, repaid, _ = zip(*(loan for day in days for loan in day), strict=True)
        for _ in range(2):  # a repeated label doubles nothing
            write_deltalake(tmp_path / "outcomes", pa.table([ids, repaid], schema=outcomes), mode="append")
        eventually(lambda: None not in accuracies())  # the commit alone starts a refresh
        assert accuracies() == pytest.approx([accuracy_score(*list(zip(*day, strict=True))[1:]) for day in days])

        eventually(lambda: ask("sum(limno_endpoint_requests_total)") == 13)
        assert (ask("sum(request_latency_ms_count)"), ask("sum(limno_endpoint_4xx_total)")) == (13, 1)
        eventually(lambda: ask("sum(sum_over_time(request_count_total[1h]))") == 13, 180)  # once the minute is over
        assert [ask(f"sum(sum_over_time(request_{kind}_count_total[1h]))") for kind in ("4xx", "5xx")] == [1, 0]
        assert ask("cpu_usage_percentage") is None  # MLflow reports none
    lake.endpoints.delete(name)
