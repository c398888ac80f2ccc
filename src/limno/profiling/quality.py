"""A model's columns, turned into what is summarised of them, and those summaries into its quality metrics."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from limno.profiling.groups import Groups
from limno.profiling.recipe import Recipe
from limno.stats import classification, probabilities, regression
from limno.stats.columns import Column, Kind
from limno.stats.distributions import Distributions, Layout
from limno.stats.estimation import Calibration, Estimation
from limno.stats.kernels import Cells
from limno.stats.metrics import Values, evaluate
from limno.stats.metrics.quality import CLASSIFICATION_METRICS, ESTIMATES, REGRESSION_METRICS


class Scored(NamedTuple):
    """Rows with the model's columns, for the metrics of probabilities, which no summary yields."""

    rows: pa.Table
    cells: Cells
    layout: Layout


def _values(rows: pa.Table, column: Column | None) -> pa.ChunkedArray | None:
    return column.values_in(rows[column.path[0]]) if column else None


def outcomes(recipe: Recipe, rows: pa.Table) -> list[pa.ChunkedArray]:
    """Return the columns whose distributions `quality` needs."""
    predictions, labels = _values(rows, recipe.prediction), _values(rows, recipe.label)
    if predictions is None:
        return []
    if recipe.spec.problem == "regression":
        return regression.errors(predictions, labels)
    return [classification.Outcomes.of(predictions, labels).pairs()]


def quality(
    recipe: Recipe,
    groups: Groups,
    summaries: Sequence[Distributions],
    rows: np.ndarray,
    scored: Scored | None,
    calibration: Calibration | None,
    *,
    calibrates: bool,
) -> tuple[dict[str, Values], Calibration | None]:
    """Return the metrics, and for the baseline, which `calibrates`, the calibration that it gives."""
    if not summaries:
        return {}, None
    if recipe.spec.problem == "regression":
        with np.errstate(invalid="ignore", over="ignore"):  # infinite predictions leave some scores undefined
            return evaluate(REGRESSION_METRICS, Kind.TABLE, regression.Regression(summaries, rows)), None
    values, labelled = {}, None
    if scored:
        predictions, scores = _values(scored.rows, recipe.prediction), _scores(recipe, scored.rows)
        named = classification.Outcomes.of(predictions, _values(scored.rows, recipe.label))
        labelled = probabilities.Probabilities.of(
            scores, named.classes.to_pylist(), named.labels, named.is_judged, *scored[1:]
        )
        models = groups.models.take(scored.layout.members[:, 1 if recipe.model else 0]).to_pylist()
        calibration = Calibration.fit(labelled, models) if calibrates and labelled else calibration
        if calibration:
            values = evaluate(
                ESTIMATES, Kind.TABLE, Estimation.of(calibration, predictions, scores, models, *scored[1:])
            )
    boolean = [text for text, expression in recipe.slices.items() if pa.types.is_boolean(expression.type)]
    model = classification.Classification.of(summaries[0], rows, groups.counterparts(boolean), labelled)
    return evaluate(CLASSIFICATION_METRICS, Kind.TABLE, model) | values, calibration if calibrates else None


def _scores(recipe: Recipe, rows: pa.Table) -> probabilities.Scores:
    columns = {column.name: column.values_in(rows[column.path[0]]) for column in recipe.proba}
    if len(columns) > 1:
        return probabilities.column_per_class(columns)
    (values,) = columns.values()
    if pa.types.is_map(values.type):
        return probabilities.map_by_class(values)
    return probabilities.one_number(values, recipe.spec.positive)
