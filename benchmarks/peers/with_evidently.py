"""Evidently's statistics, drift from the baseline and classification quality: one report a day, never rendered."""

from evidently import BinaryClassification, DataDefinition, Dataset, Report
from evidently.metrics import Accuracy, F1Score, Precision, Recall, ValueDrift
from evidently.presets import ValueStats
from job import CATEGORICAL, NUMERIC, days, groups

DEFINITION = DataDefinition(  # given, so that it spends no time inferring types
    numerical_columns=NUMERIC,
    categorical_columns=CATEGORICAL,
    classification=[BinaryClassification(target="label", prediction_labels="prediction")],
)
METRICS = [
    *(ValueStats(column) for column in NUMERIC + CATEGORICAL),
    *(ValueDrift(column=column, method="ks") for column in NUMERIC),
    *(ValueDrift(column=column, method="jensenshannon") for column in CATEGORICAL),
    Accuracy(),
    Precision(),
    Recall(),
    F1Score(),
]

for rows, baseline in groups():
    reference = Dataset.from_pandas(baseline, DEFINITION)
    for day in days(rows):
        print(len(Report(METRICS).run(Dataset.from_pandas(day, DEFINITION), reference).dict()["metrics"]))
