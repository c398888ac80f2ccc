"""NannyML's summary statistics, univariate drift and realised quality, by day."""

import nannyml as nml
from job import CATEGORICAL, NUMERIC, groups

DAILY = {"timestamp_column_name": "ts", "chunk_period": "D"}
STATISTICS = [
    nml.SummaryStatsAvgCalculator,
    nml.SummaryStatsMedianCalculator,
    nml.SummaryStatsStdCalculator,
    nml.MissingValuesCalculator,
]
BINNED = {"calculation_method": "estimated"}  # its documented way to be quicker than exact

for rows, baseline in groups():
    calculators = [
        nml.SummaryStatsRowCountCalculator(**DAILY),
        *(statistic(column_names=NUMERIC, **DAILY) for statistic in STATISTICS),
        nml.UnivariateDriftCalculator(
            column_names=NUMERIC + CATEGORICAL,
            treat_as_numerical=NUMERIC,
            treat_as_categorical=CATEGORICAL,
            continuous_methods=["kolmogorov_smirnov", "wasserstein"],
            categorical_methods=["chi2", "jensen_shannon"],
            computation_params={"kolmogorov_smirnov": BINNED, "wasserstein": BINNED},
            **DAILY,
        ),
        nml.PerformanceCalculator(
            metrics=["accuracy", "precision", "recall", "f1", "confusion_matrix"],
            y_true="label",
            y_pred="prediction",
            y_pred_proba="prediction",  # required, though none of these metrics uses it
            problem_type="classification_binary",
            **DAILY,
        ),
    ]
    for calculator in calculators:
        print(calculator.fit(baseline).calculate(rows).filter(period="analysis").to_df().shape)
