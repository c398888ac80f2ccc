"""A finding in plain words."""

from limno.spec.findings import Finding, FindingKind
from limno.spec.profile import ALL_MODELS, TABLE_ROW
from limno.spec.words import counted

_LONGEST_VALUE = 60  # characters
_SHARES = {
    "percent_null": "{column} is null in {actual} of rows",
    "percent_nan": "{column} is NaN in {actual} of its values",
    "percent_zeros": "{column} is zero in {actual} of its values",
    "percent_infinite": "{column} is infinite in {actual} of its values",
    "percent_distinct": "Only {actual} of the values of {column} are distinct",
    "frequent_items": "{column} is {category} in {actual} of its values",
}
_FIGURES = {
    "median": "The median of {column}",
    "avg": "The mean of {column}",
    "stddev": "The standard deviation of {column}",
    "avg_length": "The mean length of {column}",
    "avg_size": "The mean size of {column}",
    "accuracy_score": "Accuracy",
    "recall": "Macro recall",
    "roc_auc_score": "ROC AUC",
    "estimated_accuracy_score": "The estimated accuracy",
    "estimated_roc_auc_score": "The estimated ROC AUC",
    "mean_average_error": "The mean absolute error",
}


def sentence(finding: Finding, *, by_baseline: bool, others: int) -> str:
    """`others` is how many more values of the same slice show it."""
    place, column, actual, expected = _place(finding), finding.column_name, finding.actual or 0, finding.expected or 0
    source = "in the baseline" if by_baseline else "expected"
    category = _quoted(finding.category)
    if finding.metric == "count":
        rows, usual = counted(round(actual), "row") if actual else "no rows", f"{expected:,.0f}"
        if finding.kind is FindingKind.NEW_SLICE:
            text = f"There is a new slice{place}, with {rows} against none before"
        else:
            change = f" ({actual / expected - 1:+.0%})" if actual and expected else ""
            text = f"There {'is' if actual == 1 else 'are'} {rows}{place}, against {usual} expected{change}"
    elif finding.kind is FindingKind.NEW_CATEGORY:
        text = f"{column} has a new value, {category}, in {_percent(actual)} of its values{place}, against none "
        text += source if by_baseline else "before"
    elif finding.kind is FindingKind.VANISHED_CATEGORY:
        text = f"{column} is never {category}{place}, against {_percent(expected)} of its values {source}"
    elif finding.kind is not FindingKind.CUSTOM_METRIC and finding.metric in _SHARES:
        text = _SHARES[finding.metric].format(column=column, category=category, actual=_percent(actual))
        text += f"{place}, against {_percent(expected)} {source}"
    else:
        custom = finding.metric if column == TABLE_ROW else f"{finding.metric} of {column}"
        subject = (
            custom if finding.kind is FindingKind.CUSTOM_METRIC else _FIGURES[finding.metric].format(column=column)
        )
        figure, usual = _apart(actual, expected)
        text = f"{subject} is {figure}{place}, against {usual} {source}"
    return text + (f", and likewise in {counted(others, 'other slice')}." if others else ".")


def _place(finding: Finding) -> str:
    key, value = finding.slice_key, finding.slice_value
    model = "" if finding.model_id == ALL_MODELS else f" for model {_quoted(finding.model_id)}"
    if key is None:
        return model
    subject = key if key.replace(".", "_").isidentifier() else f"({key})"
    return f" where {subject} is {_quoted(value)}{model}"


def _quoted(value: str | None) -> str:
    if value is None or value in ("true", "false"):
        return value or "null"
    return f"'{value if len(value) <= _LONGEST_VALUE else value[: _LONGEST_VALUE - 1] + '…'}'"


def _percent(share: float) -> str:
    is_near_end = 0 < min(share, 100 - share) < 10
    return f"{share:.{1 if is_near_end else 0}f}%".replace(".0%", "%")


def _apart(actual: float, expected: float) -> tuple[str, str]:
    """Round both to three digits, or to as many more as show their difference."""
    size, digits = max(abs(actual), abs(expected)), 3
    while digits < 15 and abs(actual - expected) < size * 10.0 ** (2 - digits) / 2:
        digits += 1
    first, second = (
        f"{number:,.0f}" if 10**digits <= abs(number) < 1e15 else f"{number:,.{digits}g}"
        for number in (actual, expected)
    )
    return first, second
