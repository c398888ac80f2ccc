"""NannyML's CBPE on a baseline and a log, by day. Prints the seconds of fitting and estimating, reading included."""

import sys
import time

import nannyml
import pandas

started = time.perf_counter()
reference, analysis = map(pandas.read_parquet, sys.argv[1:])
estimator = nannyml.CBPE(
    y_pred_proba="score",
    y_pred="prediction",
    y_true="label",
    timestamp_column_name="ts",
    metrics=["accuracy", "precision", "recall", "f1", "roc_auc"],
    chunk_period="D",
    problem_type="classification_binary",
)
estimator.fit(reference).estimate(analysis.drop(columns="label")).to_df()
print(time.perf_counter() - started)
