"""What a chart is drawn from. The same object gives the values and writes the query, so the two cannot differ."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from limno.dashboards.conditions import WINDOW, name_of
from limno.dashboards.reading import Rows

Path = tuple[str, ...]  # a column, or a struct's field
START = {"window_start": (WINDOW, "start")}


class Computed(NamedTuple):
    sql: str
    value: Callable[[Rows], pa.Array]


def values_at(rows: Rows, path: Path) -> pa.Array:
    column = rows.column(path[0])
    return pc.struct_field(column, list(path[1:])) if path[1:] else column


def floats(values: pa.Array) -> np.ndarray:
    """With NaN for null."""
    return np.asarray(values.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False))


def columns(*names: str) -> dict[str, Path]:
    return {name: (name,) for name in names}


@dataclass(frozen=True)
class Selection:
    rows: Rows
    fields: Mapping[str, Path | Computed]

    def __getitem__(self, name: str) -> pa.Array:
        field = self.fields[name]
        return field.value(self.rows) if isinstance(field, Computed) else values_at(self.rows, field)

    def records(self) -> list[dict[str, Any]]:
        values = [self[name].to_pylist() for name in self.fields]
        return [dict(zip(self.fields, row, strict=True)) for row in zip(*values, strict=True)]

    @property
    def sql(self) -> str:
        outputs = [_output(name, field) for name, field in self.fields.items()]
        conditions = (condition.sql(name) for name, condition in self.rows.conditions.items())
        selected = ", ".join(outputs) if sum(map(len, outputs)) < 70 else ",\n  ".join(outputs)
        lines = [f"SELECT {selected}", f"FROM {self.rows.table.name}", "WHERE " + "\n  AND ".join(conditions)]
        return "\n".join([*lines, *(f"ORDER BY {name}" for name in START if name in self.fields)])


def _output(name: str, field: Path | Computed) -> str:
    expression = field.sql if isinstance(field, Computed) else ".".join(map(name_of, field))
    return expression if field == (name,) else f"{expression} AS {name_of(name)}"
