"""Print the columns that Evidently's defaults flag in each window: drift, failed quality tests, and the row count."""

import json
import sys

import pandas as pd
from evidently import BinaryClassification, DataDefinition, Dataset, Report
from evidently.metrics import Accuracy, MissingValueCount, RowCount, ValueDrift

rows = pd.read_parquet(sys.argv[1])
windows = rows.pop("window")
definition, quality = DataDefinition(), []
if "y_pred" in rows:
    definition = DataDefinition(classification=[BinaryClassification(target="repaid", prediction_labels="y_pred")])
    quality = [Accuracy()]
reference = Dataset.from_pandas(rows[windows < 0], definition)
# The row count is tested against the reference's, so for that it gets one window's worth.
one_window = Dataset.from_pandas(rows[windows < 0].sample(round((windows < 0).sum() / int(sys.argv[2]))), definition)
alarms = {}
for window, own in rows[windows >= 0].groupby(windows):
    current = Dataset.from_pandas(own, definition)
    metrics = [*(metric(column=column) for column in rows for metric in (ValueDrift, MissingValueCount)), *quality]
    tests = Report(metrics, include_tests=True).run(current, reference).dict()["tests"]
    tests += Report([RowCount()], include_tests=True).run(current, one_window).dict()["tests"]
    failed = (test["metric_config"]["params"] for test in tests if test["status"] == "FAIL")
    alarms[window] = sorted({params.get("column", ":table") for params in failed})
print(json.dumps(alarms))
