"""The metric tables worked out the slow way, group by group, with NumPy, SciPy and scikit-learn."""

import math
import statistics
import warnings
from collections import Counter
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from fractions import Fraction
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pytest
from scipy import stats
from scipy.spatial.distance import jensenshannon
from sklearn import metrics


def close(value, rel=1e-9):
    return None if value is None else pytest.approx(value, rel=rel, abs=1e-12)


def instant(value, zone):
    value = value if isinstance(value, datetime) else datetime.combine(value, time())
    return (value if value.tzinfo else value.replace(tzinfo=ZoneInfo(zone))).astimezone(UTC)


def window(moment, granularity, zone):
    count, unit = granularity.split()
    count, local = int(count), moment.astimezone(ZoneInfo(zone))
    if unit in ("minutes", "hour"):
        minutes = count if unit == "minutes" else 60
        start = moment.replace(second=0, microsecond=0) - timedelta(minutes=local.minute % minutes)
        return start, start + timedelta(minutes=minutes)
    day = local.date()
    if unit == "day":
        days = day, day + timedelta(1)
    elif unit == "month":
        days = day.replace(day=1), (day.replace(day=1) + timedelta(32)).replace(day=1)
    elif unit == "year":
        days = date(day.year, 1, 1), date(day.year + 1, 1, 1)
    else:
        first = day - timedelta((day - date(1970, 1, 5)).days % (7 * count))
        days = first, first + timedelta(7 * count)
    return instant(days[0], zone), instant(days[1], zone)


def is_nan(value):
    return isinstance(value, float) and math.isnan(value)


def text(value):
    return None if value is None else str(value).lower() if isinstance(value, bool) else str(value)


def hashable(value):
    if isinstance(value, dict):
        return tuple(map(hashable, value.values()))
    if isinstance(value, list):
        entries = value and isinstance(value[0], tuple)
        return tuple(sorted((key, hashable(item)) for key, item in value) if entries else map(hashable, value))
    return ("NaN",) if is_nan(value) else value


def quantile(ordered, permille):
    return ordered[max(1, math.ceil(Fraction(permille * len(ordered), 1000))) - 1]


def is_number(dtype):
    return pa.types.is_floating(dtype) or pa.types.is_integer(dtype) or pa.types.is_decimal(dtype)


def numbers(values):
    return sorted(float(v) if isinstance(v, Decimal) else v for v in values if v is not None and not is_nan(v))


def profile(values, dtype, zone="UTC"):
    present = [value for value in values if value is not None]

    def percent(part):
        return close(100 * part / len(present)) if present else None

    distinct = len(set(map(hashable, present)))
    row = {
        "count": len(present),
        "num_nulls": len(values) - len(present),
        "percent_null": close(100 - 100 * len(present) / len(values)) if values else None,
        "distinct_count": distinct,
        "percent_distinct": percent(distinct),
    }
    ordered = None
    if pa.types.is_temporal(dtype):
        ordered = [instant(value, zone).timestamp() for value in sorted(present)]
    if is_number(dtype):
        ordered = numbers(present)
        finite = [value for value in ordered if math.isfinite(value)]
        row |= {"num_zeros": ordered.count(0), "percent_zeros": percent(ordered.count(0))}
        if ordered:
            ranks = np.maximum(1, -(-np.arange(1001) * len(ordered) // 1000)) - 1
            row["quantiles"] = np.array(ordered, float)[ranks].tolist()
        if finite:  # `statistics` works in exact fractions
            row["avg"] = pytest.approx(statistics.mean(finite), rel=1e-12, abs=1e-14 * max(map(abs, finite)))
        if len(finite) > 1:
            row["stddev"] = pytest.approx(statistics.stdev(finite), rel=1e-10, abs=0)
    if ordered:
        row |= {name: close(quantile(ordered, at), 1e-15) for name, at in (("min", 0), ("median", 500), ("max", 1000))}
    if pa.types.is_floating(dtype):
        nans = sum(map(is_nan, present))
        row |= {"num_nan": nans, "percent_nan": percent(nans), "num_infinite": len(ordered) - len(finite)}
    if present and (dtype in (pa.string(), pa.bool_()) or (pa.types.is_integer(dtype) and distinct <= 100)):
        top = sorted(Counter(present).items(), key=lambda entry: (-entry[1], entry[0]))[:100]
        row["frequent_items"] = [{"item": text(item), "count": count} for item, count in top]
    sized = "length" if dtype in (pa.string(), pa.binary()) else "size"
    if present and (sized == "length" or pa.types.is_list(dtype) or pa.types.is_map(dtype)):
        sizes = list(map(len, present))
        row |= {f"min_{sized}": min(sizes), f"max_{sized}": max(sizes), f"avg_{sized}": close(np.mean(sizes))}
    return row


def stability_index(current, other):
    edges = Counter(quantile(other, permille) for permille in range(100, 1000, 100))

    def bin_of(value):
        return sum(edge < value for edge in edges), edges[value] > 1

    ours, theirs, total = Counter(map(bin_of, current)), Counter(map(bin_of, other)), 0
    for name in ours | theirs:
        p, q = ours[name] / len(current), theirs[name] / len(other)
        p, q = p or min(0.5 / len(current), q), q or min(0.5 / len(other), p)
        total += (p - q) * math.log(p / q)
    return total


def ks_pvalue(statistic, n, m):
    size = round(Fraction(n * m, n + m))
    if size < 5:
        return None
    exact = stats.kstwo.sf(statistic, size)
    allowed = 0.01 if size < 20 else 0.001
    return pytest.approx(exact, rel=0, abs=min(allowed, 0.05 * exact) if 0.0001 <= exact <= 0.05 else allowed)


def numeric_drift(current, other):
    current, other = numbers(current), numbers(other)
    if not current or not other:
        return {}
    if any(isinstance(side[0], float) for side in (current, other)):
        current, other = list(map(float, current)), list(map(float, other))
    ranks = {value: rank for rank, value in enumerate(sorted({*current, *other}))}  # exact for huge integers
    with warnings.catch_warnings(action="ignore"):
        gap = stats.ks_2samp(*([ranks[value] for value in side] for side in (current, other)), method="asymp").statistic
    row = {
        "ks_test": {"statistic": close(gap), "pvalue": ks_pvalue(gap, len(current), len(other))},
        "population_stability_index": close(stability_index(current, other)),
    }
    origin = min(current, key=abs) if isinstance(current[0], int) else 0
    finite = [[float(value - origin) for value in side if math.isfinite(value)] for side in (current, other)]
    return row | ({"wasserstein_distance": close(stats.wasserstein_distance(*finite), 1e-8)} if all(finite) else {})


def category_drift(current, other):
    ours, theirs = (Counter(value for value in side if value is not None) for side in (current, other))
    n, m, both = ours.total(), theirs.total(), ours + theirs
    if not n or not m:
        return {}
    large = {value for side in (ours, theirs) for value, count in side.items() if count >= max(10, side.total() / 20)}
    chosen = set(both)
    if len(both) > 100:
        chosen = {value for value in sorted(both, key=lambda v: (-both[v], v))[:100] if both[value] >= 5} | large

    def table(categories):
        rows = [[ours[value], theirs[value]] for value in categories]
        return np.array([*rows, [n - sum(row[0] for row in rows), m - sum(row[1] for row in rows)]])

    p, q = (table(chosen) / [n, m]).T
    tested = table([value for value in chosen if value in large or Fraction(both[value] * min(n, m), n + m) >= 2])
    tested = tested if tested[-1].sum() >= 5 else tested[:-1]
    test = (0, 1) if len(tested) < 2 or not tested.sum(0).all() else stats.chi2_contingency(tested, correction=False)
    with np.errstate(invalid="ignore"):
        jensen_shannon = np.nan_to_num(jensenshannon(p, q))
    return {
        "chi_squared_test": {"statistic": close(test[0]), "pvalue": close(test[1], 1e-7)},
        "tv_distance": close(np.abs(p - q).sum() / 2),
        "l_infinity_distance": close(np.abs(p - q).max()),
        "js_distance": pytest.approx(jensen_shannon, abs=1e-7),
    }


def drift(current, other, dtype, other_dtype=None):
    other_dtype, row = other_dtype or dtype, {}
    if is_number(dtype):
        row |= numeric_drift(current, other)
    is_narrow = all(len(set(map(hashable, side)) - {None}) <= 100 for side in (current, other))
    if dtype in (pa.string(), pa.bool_()) or (
        pa.types.is_integer(dtype) and pa.types.is_integer(other_dtype) and is_narrow
    ):
        row |= category_drift(current, other)
    return row


def classification(labels, predictions, probabilities=None):
    """Classes are text. `probabilities` has a dict by class, or None, for each row."""
    judged = [index for index, pair in enumerate(zip(labels, predictions, strict=True)) if None not in pair]
    row = {"label_coverage": close(100 * np.mean([label is not None for label in labels]))}
    if not judged:
        return row
    truth, guess = [labels[index] for index in judged], [predictions[index] for index in judged]
    classes, pairs = sorted({*truth, *guess}), sorted(Counter(zip(guess, truth, strict=True)).items())
    row["confusion_matrix"] = [{"prediction": p, "label": t, "count": count} for (p, t), count in pairs]
    with warnings.catch_warnings(action="ignore"):
        row["accuracy_score"] = close(metrics.accuracy_score(truth, guess))
        scores = {
            average: metrics.precision_recall_fscore_support(truth, guess, average=average, zero_division=0)
            for average in (None, "macro", "weighted")
        }
    for index, name in enumerate(("precision", "recall", "f1_score")):
        row[name] = {average: close(scores[average][index]) for average in ("macro", "weighted")}
        row[name]["one_vs_all"] = list(zip(classes, map(close, scores[None][index]), strict=True))
    scored = [index for index in judged if probabilities and probabilities[index]]
    if scored:
        truth, names = [labels[index] for index in scored], sorted(probabilities[scored[0]])
        matrix = np.array([[probabilities[index][name] for name in names] for index in scored])
        row["log_loss"] = close(metrics.log_loss(truth, matrix, labels=names))
        if len(set(truth)) > 1:
            matrix = matrix[:, 1] if len(names) == 2 else matrix
            areas = {
                average: close(metrics.roc_auc_score(truth, matrix, average=average, multi_class="ovo", labels=names))
                for average in ("weighted", "macro")
            }
            row["roc_auc_score"] = {"one_vs_one": areas}
    return row


def regression(labels, predictions):
    def is_given(value):
        return value is not None and not is_nan(value)

    pairs = [pair for pair in zip(labels, predictions, strict=True) if all(map(is_given, pair))]
    row = {"label_coverage": close(100 * np.mean(list(map(is_given, labels))))}
    if pairs:
        truth, guess = np.array(pairs, float).T
        row["mean_squared_error"] = close(metrics.mean_squared_error(truth, guess))
        row["root_mean_squared_error"] = close(metrics.root_mean_squared_error(truth, guess))
        row["mean_average_error"] = close(metrics.mean_absolute_error(truth, guess))
        if truth.any():
            fraction = metrics.mean_absolute_percentage_error(truth[truth != 0], guess[truth != 0])
            row["mean_absolute_percentage_error"] = close(fraction)
        if len(pairs) > 1:
            row["r2_score"] = close(metrics.r2_score(truth, guess), 1e-8)
    return row


def groups(rows, slices=None, model=None):
    """Return the rows of each (slice key, slice value, model id). `slices` maps an expression to its Python twin."""
    dealt = {}
    for key, value_of in {None: lambda _: None, **(slices or {})}.items():
        counts = Counter(text(value_of(row)) for row in rows)
        kept = sorted(counts, key=lambda value: (-counts[value], value is not None, value))[:100]
        for row in rows:
            if text(value_of(row)) in kept:
                for model_id in ["*", text(row[model])] if model else ["*"]:
                    dealt.setdefault((key, text(value_of(row)), model_id), []).append(row)
    return dealt


def assert_row(actual, expected, metric_names):
    """Every metric that is not expected must be null."""
    for name in metric_names:
        assert actual[name] == expected.get(name), (
            name,
            {key: actual[key] for key in ("window", "column_name", "slice_value")},
        )
