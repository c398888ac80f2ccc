"""The options that say what to measure, shared by `limno profile` and `limno monitor`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from limno.errors import InvalidInput


def option(text: str, metavar: str | None = None, *names: str, **settings: Any) -> Any:
    """An option whose help gives its default in words. Without `names`, it is named after its parameter."""
    return typer.Option(*names, metavar=metavar, help=text, show_default=False, **settings)


def column_types_of(texts: Sequence[str] | None) -> dict[str, str]:
    split = {text: text.rpartition("=") for text in texts or ()}  # a column's name may hold the sign too
    for text, (column, _, data_type) in split.items():
        if not column or not data_type:
            raise InvalidInput(f"--column-type {text!r} is not COL=TYPE. Write it like zip=string.", "column_types")
    return {column: data_type for column, _, data_type in split.values()}


Time = Annotated[
    str | None, option("Cut the table into windows by this column. Without it: a snapshot.", "COL", "--time")
]
TimeFormat = Annotated[
    str | None,
    option("How to read the time column: a pattern such as dd/MM/yyyy, or epoch_millis.", "F", "--time-format"),
]
Granularities = Annotated[
    list[str] | None,
    option("Window size, from '5 minutes' to '1 year'. Default: 1 day. Repeatable.", "SIZE", "--granularity"),
]
Timezone = Annotated[str | None, option("Cut windows in this zone. Default: UTC.", "ZONE", "--timezone")]
Slices = Annotated[
    list[str] | None, option("Also measure by this column or Spark SQL expression. Repeatable.", "EXPR", "--slice")
]
Exclude = Annotated[list[str] | None, option("Leave this column out. Repeatable.", "COL", "--exclude")]
Baseline = Annotated[str | None, option("Also measure drift against this table.", "SOURCE", "--baseline")]
Metrics = Annotated[Path | None, option("Custom metrics, as a YAML or JSON list.", "FILE", "--metrics")]
Problem = Annotated[
    str | None, option("classification or regression: the table is an inference log.", "KIND", "--problem")
]
Prediction = Annotated[str | None, option("The model's predictions.", "COL", "--prediction")]
Label = Annotated[str | None, option("The true values, null where not known yet.", "COL", "--label")]
ModelId = Annotated[str | None, option("Also measure each model version in this column.", "COL", "--model-id")]
Proba = Annotated[
    list[str] | None,
    option("Probabilities: one number, a map by class, or one column a class. Repeatable.", "COL", "--proba"),
]
Positive = Annotated[
    str | None, option("The class that a single probability is for. Default: 1 or true.", "CLASS", "--positive")
]
Labels = Annotated[str | None, option("A table that the --label column is joined from.", "SOURCE", "--labels")]
LabelKey = Annotated[list[str] | None, option("The column to join --labels by. Repeatable.", "COL", "--label-key")]
Memory = Annotated[str | None, option("The most memory to use, such as 2GB. Default: 40% of it.", "SIZE", "--memory")]
Executor = Annotated[str | None, option("local, ray (at RAY_ADDRESS) or ray://HOST:PORT.", "WHERE", "--executor")]
Delimiter = Annotated[str | None, option("What separates a CSV file's fields.", "CHAR", "--delimiter")]
Decimal = Annotated[str | None, option("A CSV file's decimal mark: . or ,", "CHAR", "--decimal")]
_TYPE_EXAMPLES = "zip=string, 'size=double or null', 'day=date dd/MM/yyyy'"
ColumnTypes = Annotated[
    list[str] | None, option(f"A CSV column's type: {_TYPE_EXAMPLES}. Repeatable.", "COL=TYPE", "--column-type")
]
