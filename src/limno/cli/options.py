"""The options that say what to measure, shared by `limno profile` and `limno monitor`."""

from pathlib import Path
from typing import Annotated, Any

import typer


def _option(name: str, metavar: str, text: str) -> Any:
    return typer.Option(name, metavar=metavar, help=text, show_default=False)


Time = Annotated[
    str | None, _option("--time", "COL", "Cut the table into windows by this column. Without it: a snapshot.")
]
TimeFormat = Annotated[
    str | None,
    _option("--time-format", "F", "How to read the time column: a pattern such as dd/MM/yyyy, or epoch_millis."),
]
Granularities = Annotated[
    list[str] | None,
    _option("--granularity", "SIZE", "Window size, from '5 minutes' to '1 year'. Default: 1 day. Repeatable."),
]
Timezone = Annotated[str | None, _option("--timezone", "ZONE", "Cut windows in this zone. Default: UTC.")]
Slices = Annotated[
    list[str] | None, _option("--slice", "EXPR", "Also measure by this column or Spark SQL expression. Repeatable.")
]
Exclude = Annotated[list[str] | None, _option("--exclude", "COL", "Leave this column out. Repeatable.")]
Baseline = Annotated[str | None, _option("--baseline", "SOURCE", "Also measure drift against this table.")]
Metrics = Annotated[Path | None, _option("--metrics", "FILE", "Custom metrics, as a YAML or JSON list.")]
Problem = Annotated[
    str | None, _option("--problem", "KIND", "classification or regression: the table is an inference log.")
]
Prediction = Annotated[str | None, _option("--prediction", "COL", "The model's predictions.")]
Label = Annotated[str | None, _option("--label", "COL", "The true values, null where not known yet.")]
ModelId = Annotated[str | None, _option("--model-id", "COL", "Also measure each model version in this column.")]
Proba = Annotated[
    list[str] | None,
    _option("--proba", "COL", "Probabilities: one number, a map by class, or one column a class. Repeatable."),
]
Positive = Annotated[
    str | None, _option("--positive", "CLASS", "The class that a single probability is for. Default: 1 or true.")
]
Labels = Annotated[str | None, _option("--labels", "SOURCE", "A table that the --label column is joined from.")]
LabelKey = Annotated[list[str] | None, _option("--label-key", "COL", "The column to join --labels by. Repeatable.")]
Memory = Annotated[str | None, _option("--memory", "SIZE", "The most memory to use, such as 2GB. Default: 40% of it.")]
Executor = Annotated[str | None, _option("--executor", "WHERE", "local, ray (at RAY_ADDRESS) or ray://HOST:PORT.")]
