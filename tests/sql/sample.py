"""Small tables of awkward values, and a way to query them."""

from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa

from limno.errors import NotFound
from limno.lake.opening import open_source
from limno.sql.queries import parse_query

NAN, INF = float("nan"), float("inf")
INSTANTS = [
    "2024-02-29 13:04:05.123456", "2023-12-31 23:59:59", None, "1969-12-31 23:59:58.5", "2021-11-07 05:30:00",
    "2021-11-07 06:30:00", "2021-03-13 07:30:00", "2024-01-31 00:00:00",
]  # fmt: skip
TIMES = [text and datetime.fromisoformat(text) for text in INSTANTS]
POINT = pa.struct([("a", pa.int32()), ("b", pa.string())])

T = pa.table(
    {
        "id": pa.array(range(8), pa.int32()),
        "g": ["a", "a", "b", "a", "c", "c", "c", None],
        "i": pa.array([-7, 0, None, 3, 7, 10, 2, 3], pa.int32()),
        "n": pa.array([2, -1, None, 1, 3, -2, 5, 1], pa.int32()),
        "l": [10_000_000_000, -15, None, 25, 0, 2**53 + 1, 1, -1],
        "y": pa.array([1, -2, None, 100, 0, 5, 6, 7], pa.int8()),
        "d": [1.5, -2.5, None, 0.0, 1.005, 1e10, 0.000123, 2.5],
        "x": [NAN, INF, None, -INF, -0.0, 1e-300, 1.2345678912e22, 0.5],
        "f": pa.array([0.1, -2.5, None, 0.0, 16777216.0, 1e-5, 3.25, 1.0], pa.float32()),
        "m": pa.array(
            [text and Decimal(text) for text in ["1.25", "-2.50", None, "0", "0.05", "99999.99", "3", "1.35"]],
            pa.decimal128(7, 2),
        ),
        "b": [True, False, None, True, False, False, True, None],
        "s": ["hello World", "", None, " pad\t ", "a,b,,c", "Straße é😀", "it's 50%_\\x", "aaa\n"],
        "num": ["1", " 42 ", None, "-7", "+3", "0", "10", "007"],
        "odd": ["1.5", "1e2", None, "*", "1_000", "0x1F", " true", "-Infinity"],
        "when": [
            "2024-01-02T03:04:05+02:00",
            "2024-1-2",
            None,
            "2024-02-30",
            "2021-11-07 01:30:00",
            "2024-01-02 03:04:05.1234567Z",
            "2024",
            "2024-07-02 3:04:05 America/Los_Angeles",
        ],
        "ts": pa.array([time and time.replace(tzinfo=UTC) for time in TIMES], pa.timestamp("us", "UTC")),
        "ntz": pa.array(TIMES, pa.timestamp("us")),
        "dt": [
            date(2024, 2, 29),
            date(2023, 1, 1),
            None,
            date(1969, 12, 31),
            date(2021, 11, 7),
            date(2020, 12, 31),
            date(2021, 3, 14),
            date(2024, 1, 31),
        ],
        "bin": [b"abc", b"", None, b"\x00\x01", "é".encode(), b"x" * 70, b"a", b"b"],
        "arr": pa.array(
            [[3, 1, 2], [], None, [None, 5], [1, 1, None, 2, None], [7], [2, 3], [0, -1]], pa.list_(pa.int32())
        ),
        "words": [["b", "a"], [], None, [None, "x"], ["a", "a"], [""], [None], ["é"]],
        "mp": pa.array(
            [
                [("1", 0.5), ("a", 2.0)],
                [],
                None,
                [("1", None)],
                [("b", 1e10)],
                [("a", 1.0)],
                [("0", 0.0)],
                [("1", 1.0)],
            ],
            pa.map_(pa.string(), pa.float64()),
        ),
        "st": pa.array([(1, "x"), (None, None), None, (2, 'q"'), (1, "x"), (3, "z"), (4, ""), (0, "y")], POINT),
        "sts": pa.array(
            [[(1, "x"), (2, "y")], [], None, [None], [(None, "n")], [(3, "z")], [(4, "")], [(5, "w")]], pa.list_(POINT)
        ),
        "j": [
            '{"c":"x","n":1,"o":{"k":[1,2]},"a":[{"v":1},{"v":2}]}',
            '{"c":null,"n":1.5}',
            None,
            "{broken",
            "[1,2,3]",
            '{"c":true,"n":"2","a b":"sp"}',
            "",
            '{"c":"é\\n","a":[{"v":3}]}',
        ],
    }
)
U = pa.table({"g": ["a", "b", "b", "z", None], "v": pa.array([1, 2, 3, 4, 5], pa.int32())})
TABLES = {"t": T, "u": U}


def resolver(**tables):
    """Return a resolver that knows these Arrow tables, sources and views by the last part of their names."""

    def resolve(name):
        if name[2] not in tables:
            raise NotFound(f"There is no table {'.'.join(name)}.")
        table = tables[name[2]]
        return open_source(table) if isinstance(table, pa.Table) else table

    return resolve


def run(text, parameters=None, tables=TABLES, **options):
    return parse_query(text).run(resolver(**tables), parameters, **options)


def rows(text, parameters=None, tables=TABLES, **options):
    return list(zip(*(column.to_pylist() for column in run(text, parameters, tables, **options).columns), strict=True))
