"""Seeded tables with every type of column, and every awkward value."""

from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import numpy as np
import pyarrow as pa

INSTANT = pa.timestamp("us", "UTC")


def awkward_table(seed, rows, start=datetime(2025, 3, 8, tzinfo=UTC), days=3):
    random = np.random.default_rng(seed)

    def pick(choices, dtype=None):
        return pa.array(
            [None if random.random() < 0.1 else choices[random.integers(len(choices))] for _ in range(rows)], dtype
        )

    odd_floats = [0.0, -0.0, float("nan"), -float("nan"), float("inf"), -float("inf"), 1.5, 1.5, -2.25, 1e-300]
    point = pa.struct({"x": pa.float64(), "tag": pa.string()})
    return pa.table(
        {
            "ts": pa.array(
                [start + timedelta(seconds=int(s)) for s in random.integers(0, days * 86_400, rows)], INSTANT
            ),
            "region": pick(["north", "south", "süd"]),
            "version": pick([1, 2], pa.int32()),
            "normal": pick(random.normal(seed % 3, 2, 4 * rows + 1)),
            "odd": pick([*odd_floats, *random.normal(size=10)]),
            "single": pick(random.normal(size=30).round(1), pa.float32()),
            "offset": pick(1e9 + random.random(rows + 1)),
            "small": pick(range(-3, 4), pa.int8()),
            "wide": pick(range(0, 900, 3), pa.int32()),
            "huge": pick([2**62 + step for step in range(50)]),
            "extreme": pick([-(2**63), 2**63 - 1, 0, 1]),
            "price": pick([Decimal(cents) / 100 for cents in range(-50, 400, 7)], pa.decimal128(9, 2)),
            "precise": pick(
                [1 + Decimal(step) / 10**18 for step in range(3)] + [Decimal(10**15)], pa.decimal128(38, 18)
            ),
            "flag": pick([True, False, False]),
            "word": pick(["", " ", "a", "a\0", "é", "日本語", "a long shared prefix, 1", "a long shared prefix, 2"]),
            "code": pick([f"c{int(number)}" for number in random.pareto(0.3, 2 * rows + 1) % 400]),
            "blob": pick([b"", b"\xff", b"\xff\xfe", b"abc"]),
            "day": pick([date(1, 1, 2), date(1969, 12, 31), date(2025, 3, 9), date(9999, 12, 30)]),
            "nothing": pa.nulls(rows, pa.float64()),
            "tags": pick([[], ["a"], ["a", "b"], ["ab"], [None], ["", ""]], pa.list_(pa.string())),
            "attributes": pick(
                [[], [("a", 1), ("b", 2)], [("b", 2), ("a", 1)], [("a", None)]], pa.map_(pa.string(), pa.int64())
            ),
            "point": pick(
                [{"x": x, "tag": tag} for x in (0.0, -0.0, None, float("nan")) for tag in ("a", None)], point
            ),
        }
    )


def flat_rows(table):
    """Return rows that also have each struct's fields, and the type of each column."""
    fields = table.select([field.name for field in table.schema if pa.types.is_struct(field.type)]).flatten()
    table = pa.table([*table.columns, *fields.columns], [*table.column_names, *fields.column_names])
    return table.to_pylist(), {field.name: field.type for field in table.schema}


def comparable(table, ignoring=("logging_table_commit_version",)):
    """Return a metric table's rows in an order, and a form, that `==` can compare."""
    rows = table.drop_columns([name for name in ignoring if name in table.column_names]).to_pylist()
    return sorted(map(repr, rows))
