"""Print the columns that NannyML's defaults alert on in each window: drift, nulls, unseen values, rows and accuracy."""

import json
import sys

import nannyml as nml
import pandas as pd

rows = pd.read_parquet(sys.argv[1])
windows, columns = rows.pop("window"), list(rows)
texts = [column for column in columns if rows[column].dtype == object]
rows["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(windows, "D")  # one for each window
rows = rows.sort_values("day")
chunks = {"timestamp_column_name": "day", "chunk_period": "D"}
calculators = [
    nml.UnivariateDriftCalculator(column_names=columns, **chunks),
    nml.MissingValuesCalculator(column_names=columns, **chunks),
    nml.UnseenValuesCalculator(column_names=texts, **chunks),
    nml.SummaryStatsRowCountCalculator(**chunks),
]
if "y_pred" in rows:
    model = {"y_true": "repaid", "y_pred": "y_pred", "y_pred_proba": "y_pred_proba"}
    calculators.append(nml.PerformanceCalculator(["accuracy"], problem_type="classification_binary", **model, **chunks))
is_reference = rows["day"] < "2020-01-01"
alarms = {int(window): set() for window in windows[windows >= 0].unique()}
for calculator in calculators:
    result = calculator.fit(rows[is_reference].copy()).calculate(rows[~is_reference].reset_index(drop=True))
    frame = result.filter(period="analysis").to_df()
    starts = next(frame[name] for name in frame if name[-1] == "start_date")
    for name in (name for name in frame if name[-1] == "alert"):
        for start in starts[frame[name].astype(bool)]:
            alarms[(start - pd.Timestamp("2020-01-01")).days].add(name[0] if name[0] in columns else ":table")
print(json.dumps({window: sorted(flagged) for window, flagged in alarms.items()}))
