"""Findings as the rows of a table."""

from collections.abc import Iterable

import pyarrow as pa

from limno.profiling.tables import WINDOW
from limno.spec.findings import Finding

_FIGURES = ("actual", "expected", "low", "high", "score")
SCHEMA = pa.schema(
    {
        name: WINDOW if name == "window" else pa.float64() if name in _FIGURES else pa.string()
        for name in Finding.model_fields
    }
)


def as_table(findings: Iterable[Finding]) -> pa.Table:
    return pa.Table.from_pylist([vars(each) | {"window": vars(each.window)} for each in findings], SCHEMA)


def from_table(rows: pa.Table) -> list[Finding]:
    return [Finding.model_validate(row) for row in rows.to_pylist()]
