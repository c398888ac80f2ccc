"""The ways that numbers and times are spelled, and how to read a column in each."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import tzinfo
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from limno.lake.time_patterns import OFFSET
from limno.lake.times import parse_matching

_MAX_EXACT_INTEGER = 2**53
_CURRENCY = r"(?:[$€£¥₹]\s?|\s?[$€£¥₹])"
_IP_ADDRESS = r"^((25[0-5]|2[0-4]\d|1?\d?\d)\.){3}(25[0-5]|2[0-4]\d|1?\d?\d)$"
_SPACES = "'’ \u00a0\u202f"  # between thousands


@dataclass(frozen=True)
class Spelling:
    kind: str  # "number" or "time"
    convention: str  # what a file keeps to in all its columns: a decimal mark, or the order of a date's parts
    read: Callable[[pa.ChunkedArray], pa.ChunkedArray]  # null where a value is not spelled this way


class OddValue(Exception):
    """Some of a column's text is null in its best reading. `wanted` is the type that the rest seem to have."""

    def __init__(self, text: pa.ChunkedArray, values: pa.ChunkedArray | None, wanted: str | None = None) -> None:
        is_unread = text.is_valid() if values is None else pc.and_(text.is_valid(), values.is_null())
        self.row: int = pc.index(is_unread, True).as_py()
        self.wanted = wanted


def cast_all(text: pa.ChunkedArray, *dtypes: pa.DataType) -> pa.ChunkedArray | None:
    """Return the text as the first of these types that holds all of it."""
    for dtype in dtypes:
        with suppress(pa.ArrowInvalid):
            text.slice(0, 100).cast(dtype)  # a cast that fails is slow, and goes on to the chunk's end
            return text.cast(dtype)
    return None


def plain_numbers(text: pa.ChunkedArray) -> pa.ChunkedArray | None:
    """Return text that is all numbers as programs write them. Whole numbers keep every digit, at worst as text."""
    if (integers := cast_all(text, pa.int64())) is not None:
        return integers
    numbers = cast_all(text, pa.float64())
    if numbers is None or not (pc.max(pc.abs(numbers)).as_py() or 0) >= _MAX_EXACT_INTEGER:
        return numbers
    if not pc.all(pc.match_substring_regex(text, r"^[+-]?\d+$")).as_py():
        return numbers
    is_short = pc.max(pc.binary_length(text)).as_py() <= 38
    return text.cast(pa.decimal128(38, 0)) if is_short else text


def _read_numbers(decimal: str, preferred: list[pa.DataType], text: pa.ChunkedArray) -> pa.ChunkedArray:
    def convert(digits: pa.ChunkedArray) -> pa.ChunkedArray | None:
        numbers = cast_all(digits, *preferred)
        return plain_numbers(digits) if numbers is None else numbers

    thousands = "," if decimal == "." else "."
    if not pc.any(pc.match_substring(text, thousands)).as_py():
        numbers = convert(text if decimal == "." else pc.replace_substring(text, ",", "."))
        if numbers is not None:
            return numbers
    if pc.all(pc.match_substring_regex(text, _IP_ADDRESS)).as_py():  # 192.168.100.200 is no German number
        return pa.chunked_array([pa.nulls(len(text), pa.float64())])
    groups = f"[{thousands}{_SPACES}]"
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:{groups}\d\d\d?)*{groups}\d\d\d)"
    body = rf"{_CURRENCY}?(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:e[+-]?\d+)?{_CURRENCY}?"
    signed = rf"[+−-]?{body}|{_CURRENCY}[−-]{body}|\({body}\)|{body}-"
    is_share = pc.ends_with(text, "%")
    has_shares = 2 * (pc.sum(is_share).as_py() or 0) > len(text) - text.null_count
    expression = rf"(?:{signed})\s?%" if has_shares else rf"{signed}|[+-]?(?:nan|inf|infinity)"
    is_number = pc.match_substring_regex(text, f"(?i)^(?:{expression})$")
    signs = [sign for sign in "$€£¥₹" if pc.any(pc.match_substring(text, sign)).as_py()]
    for other in signs[1:]:  # amounts in different currencies are not one quantity
        is_number = pc.and_(is_number, pc.invert(pc.match_substring(text, other)))
    digits = pc.if_else(is_number, text, None)
    digits = pc.replace_substring_regex(digits, rf"[{thousands}{_SPACES}$€£¥₹%)\s]|^\+", "")
    digits = pc.replace_substring(pc.replace_substring_regex(digits, r"^[(−](.*)$|^(.*)-$", r"-\1\2"), ",", ".")
    numbers = convert(pc.binary_join_element_wise(digits, "e-2", "") if has_shares else digits)
    return pa.chunked_array([pa.nulls(len(text), pa.float64())]) if numbers is None else numbers


def _read_times(expression: str, zone: tzinfo | None, text: pa.ChunkedArray) -> pa.ChunkedArray:
    return pa.chunked_array([parse_matching(text.combine_chunks(), expression, zone)])


_DAY, _MONTH, _NAME = r"(?P<day>\d\d?)", r"(?P<month>\d\d?)", r"(?P<month_name>[A-Z]{3,9})\.?"
_YEAR, _SHORT_YEAR = r"(?P<year>\d{4})", r"(?P<near_year>\d\d)"
_WEEKDAY, _ORDINAL = r"(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*,?\s+)?", r"(?:st|nd|rd|th|\.)?"
_CLOCK = (
    r"(?:(?:T|,?\s+|:)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?"
    rf"\s*(?P<half>[AP]M)?\s*(?P<zone>{OFFSET}|[A-Z]+/[\w/+-]+)?)?"  # not IST or CST, which each name several zones
)
DAY_FIRST, MONTH_FIRST, YEAR_FIRST = "dd/MM/yyyy", "MM/dd/yyyy", "yy-MM-dd"
_DATES = [
    ("", rf"{_YEAR}[-/.]{_MONTH}[-/.]{_DAY}"),
    ("", rf"{_DAY}\.\s?{_MONTH}\.\s?{_YEAR}"),  # nobody who writes dots puts the month first
    ("", r"(?P<day>\d\d)\.(?P<month>\d\d)\.(?P<near_year>\d\d)"),
    (YEAR_FIRST, r"(?P<near_year>\d\d)-(?P<month>\d\d)-(?P<day>\d\d)"),
    *((DAY_FIRST, rf"{_DAY}[-/]{_MONTH}[-/]{year}") for year in (_YEAR, _SHORT_YEAR)),
    *((MONTH_FIRST, rf"{_MONTH}[-/]{_DAY}[-/]{year}") for year in (_YEAR, _SHORT_YEAR)),
    *(("", rf"{_DAY}{_ORDINAL}[-/ ]?{_NAME}[-/ ,]*{year}") for year in (_YEAR, _SHORT_YEAR)),
    ("", rf"{_NAME}[-/ ]+{_DAY}{_ORDINAL}[-/ ,]+{_YEAR}"),
]


def number_spellings(decimal: str | None, *preferred: pa.DataType) -> list[Spelling]:
    return [Spelling("number", mark, partial(_read_numbers, mark, list(preferred))) for mark in decimal or ".,"]


def time_spellings(zone: tzinfo | None) -> list[Spelling]:
    return [Spelling("time", order, partial(_read_times, _WEEKDAY + date + _CLOCK, zone)) for order, date in _DATES]
