import tracemalloc
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import limno
from limno.errors import InvalidInput
from limno.stats.metrics.quality import CLASSIFICATION_METRICS, REGRESSION_METRICS
from tests import oracle

FAIRNESS = ("predictive_parity", "predictive_equality", "equal_opportunity", "statistical_parity")
SLICES = {"senior": lambda row: row["senior"]}


def sometimes_null(random, values, share=0.15):
    return [None if random.random() < share else value for value in values]


def log(random, rows, **columns):
    day = pa.array(np.minimum(random.geometric(0.7, rows), 4).astype("datetime64[D]"))  # the last days are tiny
    senior = sometimes_null(random, (random.random(rows) < 0.3).tolist())
    return pa.table({"day": day, "senior": senior, "version": random.choice(["a", "b"], rows, p=[0.8, 0.2]), **columns})


def table_rows(table, **settings):
    """Yield each `:table` row with its source rows, and those of the opposite slice."""
    result = limno.profile(
        table, time="day", slices=["senior"], model_id="version", prediction="p", label="y", **settings
    )
    rows = table.to_pylist()
    days = {
        day: oracle.groups([row for row in rows if row["day"] == day], SLICES, "version")
        for day in {row["day"] for row in rows}
    }
    for row in result.profile.to_pylist():
        if row["column_name"] == ":table":
            groups = days[row["window"]["start"].date()]
            opposite = groups.get(("senior", "false", row["version"])) if row["slice_value"] == "true" else None
            yield row, groups[row["slice_key"], row["slice_value"], row["version"]], opposite


def rates(rows, name):
    def share(hits):
        return np.mean(hits) if hits else None

    judged = [row for row in rows if None not in (row["p"], row["y"])]
    return (
        share([row["y"] == name for row in judged if row["p"] == name]),
        share([row["p"] == name for row in judged if row["y"] != name]),
        share([row["p"] == name for row in judged if row["y"] == name]),
        share([row["p"] == name for row in rows if row["p"] is not None]),
    )


@pytest.mark.parametrize(
    ("shape", "classes"), [("number", ["no", "yes"]), ("map", list("abcd")), ("columns", list("abc"))]
)
def test_classification_agrees_with_scikit_learn(shape, classes):
    random, rows = np.random.default_rng(len(classes)), 250
    weights = (
        random.integers(0, 5, (rows, len(classes))) + np.eye(len(classes))[random.integers(len(classes), size=rows)]
    )
    shares = weights / weights.sum(axis=1, keepdims=True)  # with ties, zeros and ones
    truth = sometimes_null(random, [dict(zip(classes, row, strict=True)) for row in shares.tolist()], 0.05)
    columns = {
        "number": {"score": [row and row["yes"] for row in truth]} if shape == "number" else {},
        "map": {
            "scores": pa.array(
                [row and {k: v for k, v in row.items() if v} for row in truth], pa.map_(pa.string(), pa.float64())
            )
        },
        "columns": {f"score_{name}": [row and row[name] for row in truth] for name in classes},
    }[shape]
    labels = sometimes_null(
        random, [str(random.choice(classes, p=row)) for row in (shares + 0.1) / (1 + 0.1 * len(classes))]
    )
    predictions = sometimes_null(random, [classes[best] for best in shares.argmax(axis=1)], 0.05)
    table = log(random, rows, row=range(rows), y=labels, p=predictions, **columns)
    positive, fair_rows = "yes" if shape == "number" else None, 0
    for row, members, opposite in table_rows(table, problem="classification", proba=list(columns), positive=positive):
        expected = oracle.classification(
            *([member[name] for member in members] for name in "yp"), [truth[m["row"]] for m in members]
        )
        oracle.assert_row(
            row, expected, [metric.name for metric in CLASSIFICATION_METRICS if metric.name not in FAIRNESS]
        )
        fair_rows += bool(opposite)
        for name in classes:
            for metric, ours, theirs in zip(FAIRNESS, rates(members, name), rates(opposite or [], name), strict=True):
                gaps = dict(row[metric]["one_vs_all"]) if row[metric] else {}
                is_seen = any(name in (m["p"], m["y"]) and m["p"] for m in members + (opposite or []))
                assert gaps.get(name) == (
                    oracle.close(ours - theirs) if is_seen and None not in (ours, theirs) else None
                )
    assert fair_rows >= 5


@pytest.mark.parametrize("seed", range(3))
def test_regression_agrees_with_scikit_learn(seed):
    random, rows = np.random.default_rng(seed), 200
    truth = np.where(random.random(rows) < 0.2, 0, random.normal(10**seed, 3, rows)).round(seed)
    labels = sometimes_null(random, np.where(random.random(rows) < 0.05, np.nan, truth).tolist())
    table = log(
        random, rows, y=labels, p=sometimes_null(random, (truth + random.normal(size=rows)).astype(int).tolist())
    )
    for row, members, _ in table_rows(table, problem="regression"):
        expected = oracle.regression(*([member[name] for member in members] for name in "yp"))
        oracle.assert_row(row, expected, [metric.name for metric in REGRESSION_METRICS])


def quality(labels, predictions, **settings):
    table = pa.table({"y": labels, "p": predictions, **settings.pop("columns", {})})
    return limno.profile(
        table, **{"problem": "classification", "prediction": "p", "label": "y"} | settings
    ).profile.to_pylist()[0]


@pytest.mark.parametrize(
    ("labels", "predictions", "pairs"),
    [
        ([1.0, float("nan"), -0.0], [1, 1, 0], {("1", "1"), ("0", "0")}),
        ([True, False], [True, True], {("true", "true"), ("true", "false")}),
        ([True, False], [1, 0], {("1", "1"), ("0", "0")}),
        ([True], ["true"], {("true", "true")}),
        (["1", "07"], [1, 7], {("1", "1"), ("7", "07")}),
        ([Decimal("10.00"), Decimal("0.50")], [10.0, 0.5], {("10", "10"), ("0.5", "0.5")}),
    ],
)
def test_classes_match_by_name(labels, predictions, pairs):
    assert {(cell["prediction"], cell["label"]) for cell in quality(labels, predictions)["confusion_matrix"]} == pairs


def test_without_labels_only_statistical_parity_is_known():
    table = pa.table(
        {"p": [1, 1, 0, 1, 0, 0], "senior": [True] * 3 + [False] * 3, "text": ["true"] * 3 + ["false"] * 3}
    )
    rows = limno.profile(table, problem="classification", prediction="p", slices=["senior", "text"]).profile.to_pylist()
    known = {
        (row["slice_key"], row["slice_value"], metric.name): row[metric.name]
        for row in rows
        for metric in CLASSIFICATION_METRICS
        if row[metric.name]
    }
    assert known == {
        ("senior", "true", "statistical_parity"): {
            "one_vs_all": [("0", oracle.close(-1 / 3)), ("1", oracle.close(1 / 3))]
        }
    }


@pytest.mark.parametrize("labels", [[True, False, True], [1, 0, 1], [1.0, -1.0, 1.0], ["true", "false", "true"]])
def test_one_probability_is_for_class_one_or_true(labels):
    row = quality(labels, labels, columns={"score": [0.9, 0.2, 0.6]}, proba="score")
    assert row["log_loss"] == oracle.close(-np.log([0.9, 0.8, 0.6]).mean())


@pytest.mark.parametrize(
    ("labels", "proba", "advice"),
    [
        (["no", "no"], ["s_a"], "Set positive"),
        ([0, 2], ["s_a"], "a column for each class"),
        (["a", "c"], ["s_a", "s_b"], "ends in _c"),
    ],
)
def test_probabilities_that_do_not_fit_the_classes_are_refused(labels, proba, advice):
    with pytest.raises(InvalidInput, match=advice):
        quality(labels, labels, columns={"s_a": [0.1, 0.2], "s_b": [0.9, 0.8]}, proba=proba)


def test_scores_that_are_not_probabilities_have_an_auc_but_no_log_loss():
    row = quality([1, 0, 0], [1, 0, 0], columns={"score": [3.0, -2.0, 5.0]}, proba="score")
    assert (row["log_loss"], row["roc_auc_score"]["one_vs_one"]["macro"]) == (None, 0.5)


def test_an_infinite_prediction_is_not_lost():
    row = quality([1.0, 2.0, 3.0], [1.0, float("inf"), 3.0], problem="regression")
    assert row["mean_squared_error"] == row["mean_average_error"] == float("inf")


def traced(table, **settings):
    """Return the whole table's row, and the most bytes that NumPy held."""
    settings |= {"problem": "classification", "prediction": "p", "label": "y", "exclude": table.column_names}
    limno.profile(table.slice(0, 10), **settings)  # imports
    tracemalloc.start()
    try:
        rows = limno.profile(table, **settings).profile
        return rows.filter(pc.field("log_type") == "INPUT").slice(0, 1).to_pylist()[0], tracemalloc.get_traced_memory()[
            1
        ]
    finally:
        tracemalloc.stop()


def test_memory_follows_the_classes_that_each_group_has():
    numbers = np.arange(10_000)
    row, peak = traced(pa.table({"p": numbers, "y": numbers // 2 * 2, "model": numbers % 500}), model_id="model")
    assert row["accuracy_score"] == 0.5
    assert peak < 2 * 8 * 500 * 10_000  # two matrices of groups × classes


def test_memory_follows_the_classes_that_each_row_has_a_probability_of():
    numbers = np.arange(20_000)
    predictions = numbers % 100
    labels = (predictions + (numbers // 100 % 4 == 0)) % 100  # the runner-up, one time in four
    top_two = np.column_stack([predictions, (predictions + 1) % 100]).ravel()
    maps = pa.MapArray.from_arrays(np.arange(20_001) * 2, top_two, [0.9, 0.1] * 20_000)
    table = pa.table({"p": predictions, "y": labels, "proba": maps})
    row, peak = traced(table, proba="proba", baseline=table)
    assert row["log_loss"] == pytest.approx(-0.75 * np.log(0.9) - 0.25 * np.log(0.1))
    assert row["estimated_accuracy_score"] == pytest.approx(0.75)
    assert peak < 8 * 100 * 20_000  # one matrix of classes × rows


def test_labels_still_to_come_have_no_type():
    table = pa.table({"p": [1.0, 2.0], "y": [None, None]})
    row = limno.profile(table, baseline=table, problem="regression", prediction="p", label="y").profile.to_pylist()[0]
    assert (row["label_coverage"], row["mean_squared_error"]) == (0, None)
