"""whylogs' sketched profile of each day, its drift from the baseline's, and a confusion matrix."""

import whylogs as why
from job import CATEGORICAL, NUMERIC, days, groups
from whylogs.viz.drift.column_drift_algorithms import calculate_drift_scores

COLUMNS = NUMERIC + CATEGORICAL

for rows, baseline in groups():
    reference = why.log(baseline[COLUMNS]).view()
    for day in days(rows):
        profile = why.log(day[COLUMNS]).view()
        drift = calculate_drift_scores(profile, reference)
        quality = why.log_classification_metrics(day[["label", "prediction"]], "label", "prediction")
        print(profile.to_pandas().shape, len(drift), quality.performance_metrics.confusion_matrix.labels)
