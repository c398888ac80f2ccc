"""What can be charted, derived from the metrics' declarations and from the columns that custom metrics add."""

from collections.abc import Iterator
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from limno.dashboards.selection import Computed, Path, values_at
from limno.profiling.tables import Key, drift_columns, profile_columns
from limno.spec.profile import TABLE_ROW, ProfileSpec
from limno.stats.columns import Kind, kind_of
from limno.stats.metrics import Metric
from limno.stats.metrics.quality import ESTIMATES

_LEADING = ("macro", "statistic")  # the field that stands for a struct
_ERROR = "_sampling_error"
_PHRASES = {
    "mean_average_error": "mean absolute error", "percent_null": "nulls", "num_nulls": "null rows",
    "percent_distinct": "distinct share", "distinct_count": "distinct values", "one_vs_all": "by class",
    "count": "values", "one_vs_one": "", "r2_score": "R²", "pvalue": "p-value",
}  # fmt: skip
_WORDS = {
    "avg": "mean", "stddev": "standard deviation", "min": "lowest", "max": "highest", "num": "number of",
    "percent": "share of", "null": "nulls", "score": "", "nan": "NaN", "ks": "KS", "js": "JS",
    "tv": "TV", "roc": "ROC", "auc": "AUC", "f1": "F1",
}  # fmt: skip

# Each is the most by which the two sides differ in the share of some values, so columns of any type share one scale.
DRIFT = Computed(
    "100 * coalesce(ks_test.statistic, tv_distance)",
    lambda rows: pc.multiply(pc.coalesce(values_at(rows, ("ks_test", "statistic")), rows.column("tv_distance")), 100),
)
DRIFT_DOC = (
    "The share of rows that would have to change for the two sides to match: "
    "the Kolmogorov-Smirnov statistic for numbers, and the total variation distance for text and Booleans."
)


@dataclass(frozen=True)
class Measure:
    """A metric, or one field of a metric that is a struct."""

    path: Path
    type: pa.DataType
    title: str
    doc: str
    unit: str
    applies_to: Kind
    is_drift: bool
    is_leading: bool  # not a struct's lesser field
    inputs: tuple[str, ...] | None = None  # a custom metric's columns

    @property
    def name(self) -> str:
        return "_".join(self.path)

    @property
    def estimate(self) -> dict[str, Path]:
        """The fields that hold what it is estimated to be without labels, and that figure's standard error."""
        names = [metric.name for metric in ESTIMATES if metric.name.removesuffix(_ERROR) == f"estimated_{self.path[0]}"]
        paths = [(name, *self.path[1:]) for name in sorted(names)] if self.is_number and not self.inputs else []
        return {"_".join(path): path for path in paths}

    @property
    def is_number(self) -> bool:
        return kind_of(self.type) in Kind.NUMBER | Kind.BOOLEAN

    @property
    def is_by_class(self) -> bool:
        return bool(pa.types.is_map(self.type) and kind_of(self.type.item_type) in Kind.NUMBER)

    @property
    def is_fairness(self) -> bool:
        """A score is by class with averages beside it; a gap between two groups is by class alone."""
        return self.is_by_class and self.is_leading and self.inputs is None


def measures_of(spec: ProfileSpec, profile: pa.Schema, drift: pa.Schema) -> list[Measure]:
    """Return the measures that the tables have. They may be older than the settings."""
    found: list[Measure] = []
    for schema, declared in ((profile, profile_columns(spec.problem)), (drift, drift_columns())):
        for metric in declared:
            if not isinstance(metric, Key) and metric.name in schema.names and metric not in ESTIMATES:
                found += _measures(metric, _title(metric.name), schema is drift, None)
        for custom in spec.metrics:
            if custom.name in schema.names and (custom.type == "drift") == (schema is drift):
                kind = Kind.TABLE if custom.input_columns == (TABLE_ROW,) else Kind.COLUMN | Kind.TABLE
                doc = f"A custom {custom.type} metric: {custom.definition}"
                metric = Metric(custom.name, schema.field(custom.name).type, kind, doc, lambda _: None)
                found += _measures(metric, custom.name, schema is drift, custom.input_columns)
    return found


def _measures(metric: Metric[object], title: str, is_drift: bool, inputs: tuple[str, ...] | None) -> Iterator[Measure]:
    leaves = list(_leaves((metric.name,), metric.type))
    leading = next((path for path, _ in leaves if path[-1] in _LEADING), leaves[0][0])
    for path, data_type in leaves:
        fields = path[1:] if inputs else filter(None, map(_words, path[1:]))
        own = ", ".join([title, *(fields if len(leaves) > 1 else ())])
        doc = metric.doc if inputs else metric.doc.replace("`", "")
        yield Measure(path, data_type, own, doc, metric.unit, metric.applies_to, is_drift, path == leading, inputs)


def _leaves(path: Path, data_type: pa.DataType) -> Iterator[tuple[Path, pa.DataType]]:
    if pa.types.is_struct(data_type) and data_type.num_fields:
        for field in data_type:
            yield from _leaves((*path, field.name), field.type)
    else:
        yield path, data_type


def _words(name: str) -> str:
    return _PHRASES.get(name, " ".join(filter(None, (_WORDS.get(word, word) for word in name.split("_")))))


def _title(name: str) -> str:
    words = f"change in {_words(name.removesuffix('_delta'))}" if name.endswith("_delta") else _words(name)
    return words[:1].upper() + words[1:]
