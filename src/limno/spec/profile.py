"""What to measure in a table. One-off profiles and monitors share it."""

from pathlib import Path
from typing import Any, Literal, Self

from pydantic import field_validator, model_validator

from limno.errors import InvalidInput, LimitExceeded
from limno.spec.fields import Names
from limno.spec.granularity import Granularity
from limno.spec.model import Model
from limno.spec.zones import zone_named

TABLE_ROW = ":table"  # the column name of rows that describe all columns together
ALL_MODELS = "*"
MAX_SLICING_EXPRESSIONS = 100
MAX_CUSTOM_METRICS = 500


class CustomMetric(Model):
    name: str
    type: Literal["aggregate", "derived", "drift"]
    definition: str  # a Jinja template for one Spark SQL expression
    input_columns: Names = (TABLE_ROW,)
    output_data_type: str = "double"  # a Spark type name, or a type's or a StructField's JSON


class ProfileSpec(Model):
    """Without `time` this is a snapshot, with it a time series, and with `problem` an inference log."""

    time: str | None = None
    time_format: str | None = None
    granularities: Names = ()
    timezone: str = "UTC"
    slices: Names = ()
    exclude: Names = ()
    problem: Literal["classification", "regression"] | None = None
    prediction: str | None = None
    label: str | None = None
    model_id: str | None = None
    proba: Names = ()
    positive: str | None = None
    label_key: Names = ()  # the columns that join each row to its label in a table of labels
    metrics: tuple[CustomMetric, ...] = ()

    @model_validator(mode="before")
    @classmethod
    def _default_to_days(cls, values: Any) -> Any:
        if isinstance(values, dict) and values.get("time") and not values.get("granularities"):
            return {**values, "granularities": ("1 day",)}
        return values

    @field_validator("granularities")
    @classmethod
    def _spell_granularities(cls, granularities: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(str(Granularity.parse(text)) for text in granularities))

    @field_validator("slices")
    @classmethod
    def _drop_repeats(cls, slices: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(slices))

    @field_validator("positive", mode="before")
    @classmethod
    def _name_class(cls, positive: object) -> object:
        return str(positive).lower() if isinstance(positive, int) else positive

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        zone_named(self.timezone)
        for setting, needed in _NEEDS:
            if getattr(self, setting) and not getattr(self, needed):
                raise InvalidInput(f"{setting} needs {needed} too: {_WHAT_IS[needed]}.", needed)
        if self.proba and self.problem != "classification":
            raise InvalidInput("proba is for classification only. Leave it out, or change problem.", "proba")
        for setting, most in (("slices", MAX_SLICING_EXPRESSIONS), ("metrics", MAX_CUSTOM_METRICS)):
            if len(getattr(self, setting)) > most:
                raise LimitExceeded(f"A profile takes at most {most} {setting}. Remove some.", setting)
        return self


def read_metrics(path: Path) -> list[Any]:
    """Read custom metrics from a YAML or JSON file that holds a list of them."""
    from limno.spec.documents import read_yaml

    metrics = read_yaml(path, "metrics")
    if not isinstance(metrics, list):
        raise InvalidInput(f"{path} must hold a list of metrics, each with a name, type and definition.", "metrics")
    return metrics


_NEEDS = (
    ("granularities", "time"),
    ("time_format", "time"),
    ("problem", "prediction"),
    ("prediction", "problem"),
    ("label", "problem"),
    ("proba", "problem"),
    ("positive", "proba"),
    ("label_key", "label"),
)
_WHAT_IS = {
    "label": "the column of the labels table that holds the true values",
    "time": "the column that holds each row's time",
    "prediction": "the column that holds the model's predictions",
    "problem": "classification or regression",
    "proba": "the column that holds that class's probability",
}
