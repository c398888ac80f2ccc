"""Choosing between the ways that a column can be read, or saying which option would."""

import shlex

import pyarrow as pa
import pyarrow.compute as pc

from limno.errors import InvalidInput
from limno.lake.csv.columns import Column
from limno.lake.csv.file import CsvFile
from limno.lake.csv.spellings import DAY_FIRST, MONTH_FIRST, OddValue
from limno.lake.csv_options import CsvOptions

_ORDERS = {DAY_FIRST: ("d", "%d"), MONTH_FIRST: ("M", "%m")}  # how a pattern in each order starts
_KINDS = {"double": "numbers", "boolean": "true or false", "timestamp": "dates or times"}


def settle(file: CsvFile, columns: dict[str, Column], options: CsvOptions) -> dict[str, pa.ChunkedArray]:
    """Return each column's values. One that reads in two ways keeps to the convention that the others show."""
    shown = {convention for column in columns.values() if len(column.readings) == 1 for convention in column.readings}
    patterns = options.time_formats.values()
    shown |= {order for order, start in _ORDERS.items() if any(pattern.startswith(start) for pattern in patterns)}
    values = {}
    for name, column in columns.items():
        readings = {key: reading for key, reading in column.readings.items() if key in shown} or column.readings
        if file.delimiter == "," and "." in readings and not pa.types.is_integer(readings["."].type):
            readings = {".": readings["."]}  # between commas, 1.234 is what it seems
        values[name], *others = readings.values()
        for other in others:
            as_one = pa.float64() if "." in readings else other.type
            differs = pc.not_equal(values[name].cast(as_one, safe=False), other.cast(as_one, safe=False))
            if (row := pc.index(differs, True).as_py()) >= 0:
                raise _ambiguity(file, name, row, readings)
    return values


def _ambiguity(file: CsvFile, name: str, row: int, readings: dict[str, pa.ChunkedArray]) -> InvalidInput:
    line, text = _cell(file, name, row)
    meanings = " or ".join(dict.fromkeys(str(values[row].as_py()) for values in readings.values()))
    problem = f"{text!r} in column {name!r} could be {meanings}."
    if "." in readings:
        return file.fault(line, f"{problem} Say which is the decimal mark: --decimal . or --decimal ,", "decimal")
    pattern = _pattern_like(text, DAY_FIRST if DAY_FIRST in readings else MONTH_FIRST)
    dtype = "timestamp" if ":" in text else "date"
    return file.fault(
        line,
        f"{problem} Give its format, such as --time-format {shlex.quote(pattern)} if it is the time column, or else"
        f" {_option(name, f'{dtype} {pattern}')}.",
        "time_format",
    )


def _pattern_like(text: str, order: str) -> str:
    """Return a pattern in this order that fits a value such as `3-4-24 10:30 PM`."""
    date, _, clock = text.strip().partition(" ")
    separator = "/" if "/" in date else "-"
    pattern = order.replace("/", separator)
    pattern = pattern[:-2] if len(date.rpartition(separator)[2]) == 2 else pattern
    if ":" not in clock:
        return pattern
    rest = ":mm" + ":ss" * (clock.count(":") > 1) + ".SSS" * ("." in clock)
    return f"{pattern} h{rest} a" if clock.upper().endswith("M") else f"{pattern} HH{rest}"


def explain(file: CsvFile, name: str, odd: OddValue, options: CsvOptions) -> InvalidInput:
    """Return the error for a value that does not fit its column."""
    line, text = _cell(file, name, odd.row)
    value = f"{text[:80]!r} in column {name!r}"
    if odd.wanted:
        return file.fault(
            line,
            f"{value} is not like the column's other values, which are {_KINDS[odd.wanted]}. Fix it, or give"
            f" {_option(name, f'{odd.wanted} or null')} to count such values as null, or {_option(name, 'string')}.",
            "column_types",
        )
    if (declared := options.column_types.get(name)) is None:
        problem = f"does not fit the time format {options.time_formats[name]!r}, nor does any other"
        return file.fault(line, f"{value} {problem}.", "time_format")
    lenient = _option(name, f"{declared} or null")
    advice = (
        "Nor can any other."
        if declared.endswith("null")
        else f"Fix it, or give {lenient} to count such values as null."
    )
    return file.fault(line, f"{value} cannot be read as {declared.removesuffix(' or null')}. {advice}", "column_types")


def _cell(file: CsvFile, name: str, row: int) -> tuple[int, str]:
    line, cells = file.find(row)
    return line, cells[file.names.index(name)]


def _option(name: str, dtype: str) -> str:
    return f"--column-type {shlex.quote(f'{name}={dtype}')}"
