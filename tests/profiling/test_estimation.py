"""Quality estimated without labels."""

import csv
from itertools import permutations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from deltalake import write_deltalake
from sklearn import metrics
from sklearn.isotonic import IsotonicRegression

import limno
from tests.needs import shared
from tests.profiling.refresh.monitored import INFERENCE, Monitored, rows


def log(seed, size, classes, spread=2.0):
    """A model whose probabilities are too sure, in a different way for each of its versions."""
    random = np.random.default_rng(seed)
    chances = np.exp(random.normal(0, spread, (size, len(classes))).round(1))
    chances /= chances.sum(axis=1, keepdims=True)
    version = random.choice(["old", "new"], size)
    sure = chances ** np.where(version == "old", 1.5, 3)[:, None]
    labels = (random.random((size, 1)) > chances.cumsum(axis=1)[:, :-1]).sum(axis=1)
    columns = {
        f"p_{name}": own.round(12)
        for name, own in zip(classes, (sure / sure.sum(axis=1, keepdims=True)).T, strict=True)
    }
    return pa.table(
        {
            "version": version,
            "y": np.array(classes)[labels],
            "guess": np.array(classes)[chances.argmax(axis=1)],
            **columns,
        }
    )


def table_rows(table, baseline, classes, **settings):
    result = limno.profile(
        table,
        baseline=baseline,
        problem="classification",
        prediction="guess",
        label="y",
        proba=[f"p_{name}" for name in classes],
        **settings,
    )
    return [row for row in result.profile.to_pylist() if (row["column_name"], row["log_type"]) == (":table", "INPUT")]


@pytest.mark.parametrize("classes", [["no", "yes"], ["a", "b", "c"]])
def test_estimates_are_scikit_learns_scores_of_rows_split_between_classes(classes):
    table, baseline = log(0, 600, classes), log(1, 2000, classes)
    chances = np.zeros((len(classes), len(table)))
    for version in ("old", "new"):
        own, known = np.array(table["version"]) == version, baseline.filter(pc.field("version") == version)
        for place, name in enumerate(classes):
            curve = IsotonicRegression(out_of_bounds="clip").fit(known[f"p_{name}"], np.array(known["y"]) == name)
            chances[place, own] = curve.predict(np.array(table[f"p_{name}"])[own])
    chances /= chances.sum(axis=0)
    for row in table_rows(table, baseline, classes, model_id="version"):
        weights = chances * ((np.array(table["version"]) == row["version"]) | (row["version"] == "*"))
        split = {
            "y_true": np.repeat(classes, len(table)),
            "y_pred": np.tile(table["guess"], len(classes)),
            "sample_weight": weights.ravel(),
        }
        assert row["estimated_accuracy_score"] == pytest.approx(metrics.accuracy_score(**split))
        for average in ("macro", "weighted"):
            expected = metrics.precision_recall_fscore_support(**split, average=average)[:3]
            assert [row[f"estimated_{name}"][average] for name in ("precision", "recall", "f1_score")] == pytest.approx(
                expected
            )
        pairs = [list(pair) for pair in permutations(range(len(classes)), 2)]
        areas = [
            metrics.roc_auc_score(
                np.repeat([1, 0], len(table)),
                np.tile(table[f"p_{classes[pair[0]]}"], 2),
                sample_weight=weights[pair].ravel(),
            )
            for pair in pairs
        ]
        expected = {
            "macro": np.mean(areas),
            "weighted": np.average(areas, weights=[weights[pair].sum() for pair in pairs]),
        }
        assert row["estimated_roc_auc_score"]["one_vs_one"] == pytest.approx(expected)


def test_sampling_errors_match_the_scatter_of_realised_scores():
    classes = ["no", "yes"]
    table = log(2, 60_000, classes, spread=1).append_column(
        "day", pa.array((np.arange(60_000) // 300).astype("datetime64[D]"))
    )
    windows = table_rows(
        table, log(3, 200_000, classes), classes, time="day", model_id="version", exclude=table.column_names
    )
    windows = [row for row in windows if row["version"] == "*"]
    readers = {"accuracy_score": float, "roc_auc_score": lambda value: value["one_vs_one"]["macro"]}
    readers |= dict.fromkeys(["precision", "recall", "f1_score"], lambda value: dict(value["one_vs_all"])["yes"])
    for name, read in readers.items():
        realised, estimated, errors = (
            np.array([read(row[column]) for row in windows])
            for column in (name, f"estimated_{name}", f"estimated_{name}_sampling_error")
        )
        assert estimated.mean() == pytest.approx(realised.mean(), abs=0.01)  # though the inputs have drifted
        assert errors.mean() == pytest.approx(realised.std(), rel=0.2)


def test_nannymls_published_estimates():
    table = pq.read_table(
        shared("data/inference/car_loan.parquet"), columns=["period", "repaid", "y_pred", "y_pred_proba"]
    )
    analysis, reference = (table.filter(pc.field("period") == period) for period in ("analysis", "reference"))
    analysis = analysis.set_column(1, "repaid", pa.nulls(len(analysis), pa.float64()))
    analysis = analysis.append_column("chunk", pa.array((np.arange(len(analysis)) // 5000).astype("datetime64[D]")))
    result = limno.profile(
        analysis,
        time="chunk",
        baseline=reference,
        problem="classification",
        label="repaid",
        prediction="y_pred",
        proba="y_pred_proba",
    )
    chunks = [row for row in result.profile.to_pylist() if row["window"] and row["column_name"] == ":table"]
    with shared("data/published/nannyml_docs_figures.csv").open() as file:
        figures = [figure for figure in csv.DictReader(file) if figure["kind"] == "estimated"]
    assert len(figures) == 30
    for figure in figures:
        row = chunks[int(figure["first_row"]) // 5000]
        ours = {"accuracy": row["estimated_accuracy_score"], "f1": dict(row["estimated_f1_score"]["one_vs_all"])["1"]}
        ours["roc_auc"] = row["estimated_roc_auc_score"]["one_vs_one"]["macro"]
        assert ours[figure["metric"]] == pytest.approx(float(figure["value"]), abs=0.0002)


def test_without_labels_in_the_baseline_nothing_is_estimated():
    classes = ["no", "yes"]
    (row,) = table_rows(log(0, 50, classes), log(1, 50, classes).drop_columns("y"), classes)
    assert (row["estimated_accuracy_score"], row["accuracy_score"] is None) == (None, False)


def test_a_monitor_keeps_its_calibration_until_the_baseline_changes(tmp_path):
    def scored(days, seed=0):
        table = rows(days, 250, seed)
        return table.append_column("score", pc.abs(pc.sin(table["amount"])))

    monitored = Monitored(tmp_path, INFERENCE | {"proba": "score"}, tmp_path / "baseline")
    for number, baseline in enumerate([scored([0], 1), None, scored([0], 2)]):
        if baseline:
            write_deltalake(monitored.baseline, baseline, mode="overwrite")
        monitored.append(scored([number]))
        monitored.refresh()
        monitored.assert_equals_a_rebuild()
    assert len(monitored.metrics()["estimated_accuracy_score"].drop_null()) == 5 * 9
