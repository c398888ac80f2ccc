"""The allow-list: every function that user SQL can call. Each is checked against Spark in tests/sql/cases."""

from limno.sql.functions import (
    aggregates,
    arrays,
    conditions,
    json,
    lambdas,
    maps,
    numbers,
    regex,
    text,
    times,
    windows,
)
from limno.sql.functions.registry import FUNCTIONS

__all__ = [
    "FUNCTIONS",
    "aggregates",
    "arrays",
    "conditions",
    "json",
    "lambdas",
    "maps",
    "numbers",
    "regex",
    "text",
    "times",
    "windows",
]
