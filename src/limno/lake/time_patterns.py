"""Spellings of a time, in Spark's or strptime's letters, as regular expressions whose groups name the parts."""

import re
from functools import lru_cache

from limno.errors import InvalidInput

_MAX_LENGTH = 200  # characters
OFFSET = r"Z|(?:UTC|GMT|UT)?[+-]\d{1,2}(?::\d\d?|\d\d){0,2}|UTC|GMT|UT"
_ZONE = rf"{OFFSET}|[A-Z][\w/+-]+"
# What Spark's to_timestamp reads, less a bare time of day and years of over four digits.
SPARK = (
    r"\+?(?P<year>\d{4})(?:-(?P<month>\d\d?)(?:-(?P<day>\d\d?)(?:[ T](?P<hour>\d\d?)(?::(?P<minute>\d\d?)"
    rf"(?::(?P<second>\d\d?)(?:\.(?P<fraction>\d*))?)?)?\s*(?P<zone>{_ZONE})?)?)?)?"
)

_JAVA_PARTS = {
    "y": "year", "u": "year", "M": "month", "L": "month", "d": "day", "D": "day_of_year", "H": "hour", "h": "hour12",
    "m": "minute", "s": "second", "S": "fraction", "a": "half", "E": "weekday", **dict.fromkeys("XxZzVO", "zone"),
}  # fmt: skip
_STRPTIME_PARTS = {
    "Y": "year", "y": "near_year", "m": "month", "b": "month_name", "B": "month_name", "h": "month_name", "d": "day",
    "e": "day", "j": "day_of_year", "H": "hour", "I": "hour12", "M": "minute", "S": "second", "f": "fraction",
    "p": "half", "a": "weekday", "A": "weekday", "z": "zone", "Z": "zone",
}  # fmt: skip
_STRPTIME_SHORTHANDS = {"%F": "%Y-%m-%d", "%T": "%H:%M:%S", "%D": "%m/%d/%y", "%R": "%H:%M"}
# Each numeric part's digits: on its own, and when it touches another.
_DIGITS = {
    "year": ("4", "4"), "short_year": ("2", "2"), "near_year": ("2", "2"), "day_of_year": ("1,3", "3"),
    "fraction": ("1,9", "1,9"), **dict.fromkeys(("month", "day", "hour", "hour12", "minute", "second"), ("1,2", "2")),
}  # fmt: skip
_WORDS = {"month_name": "[A-Z]{3,9}", "weekday": "[A-Z]{3,9}", "half": "[AP]M", "zone": _ZONE}

Token = tuple[str, str]  # a part's name, or else the expression for what stands between parts


@lru_cache(maxsize=64)
def expression_for(pattern: str) -> str:
    """Return the expression for a pattern such as `dd/MM/yyyy HH:mm` or `%d/%m/%Y %H:%M`."""
    if len(pattern) > _MAX_LENGTH or re.search(r"[\ud800-\udfff]", pattern):
        raise _refusal(pattern[:_MAX_LENGTH], f"it takes at most {_MAX_LENGTH} characters of valid text")
    tokens = _strptime_tokens(pattern) if "%" in pattern else _java_tokens(pattern)
    _check([part for part, _ in tokens if part], pattern)
    pieces = []
    for index, (part, between) in enumerate(tokens):
        is_touching = sum(other in _DIGITS for other, _ in tokens[max(index - 1, 0) : index + 2]) > 1
        body = rf"\d{{{_DIGITS[part][is_touching]}}}" if part in _DIGITS else _WORDS.get(part)
        pieces.append(f"(?P<{part}>{body})" if part else between)
    try:
        return re.compile("".join(pieces)).pattern
    except re.error:
        raise _refusal(pattern, "its brackets do not match") from None


def _java_tokens(pattern: str) -> list[Token]:
    tokens = []
    for match in re.finditer(r"'((?:[^']|'')*)'|([A-Za-z])\2*|.", pattern, re.DOTALL):
        text, quoted, letter = match[0], match[1], match[2]
        if letter is None:
            literal = text if quoted is None else quoted.replace("''", "'") or "'"
            tokens.append(("", {"[": "(?:", "]": ")?"}.get(text) or _literal(literal)))
        elif letter == "T":  # often left unquoted
            tokens.append(("", text))
        elif letter not in _JAVA_PARTS:
            raise _refusal(pattern, f"{text!r} has no meaning in it")
        elif _JAVA_PARTS[letter] == "year" and len(text) == 2:
            tokens.append(("short_year", ""))
        else:
            tokens.append(("month_name" if letter in "ML" and len(text) > 2 else _JAVA_PARTS[letter], ""))
    return tokens


def _strptime_tokens(pattern: str) -> list[Token]:
    tokens = []
    expanded = re.sub("%.", lambda match: _STRPTIME_SHORTHANDS.get(match[0], match[0]), pattern)
    for text in re.findall(r"%[-:]?.|.", expanded, re.DOTALL):
        if len(text) == 1 or text == "%%":
            tokens.append(("", _literal(text[0])))
        elif text[-1] in _STRPTIME_PARTS:
            tokens.append((_STRPTIME_PARTS[text[-1]], ""))
        else:
            raise _refusal(pattern, f"{text!r} has no meaning in it")
    return tokens


def _literal(text: str) -> str:
    return "".join(r"\s+" if sign == " " else r"\d" if sign.isdigit() else re.escape(sign) for sign in text)


def _check(parts: list[str], pattern: str) -> None:
    """Refuse the slips that would read every value, wrongly."""
    has_month = "month" in parts or "month_name" in parts
    if len(set(parts)) < len(parts) or ("day" in parts and not has_month):
        raise _refusal(pattern, "it repeats a part or has no month (MM or %m is the month, mm or %M the minute)")
    if not {"year", "short_year", "near_year"} & set(parts):
        raise _refusal(pattern, "it has no year")
    if "day_of_year" in parts and has_month:
        raise _refusal(pattern, "DD is the day of the year, and dd the day of the month")
    if "hour12" in parts and "half" not in parts:
        raise _refusal(pattern, "it has a 12-hour clock but no AM or PM (HH or %H is the 24-hour clock)")


def _refusal(pattern: str, reason: str) -> InvalidInput:
    return InvalidInput(
        f"{pattern!r} is not a time format: {reason}. Examples: 'dd/MM/yyyy HH:mm', '%d/%m/%Y %H:%M'.", "time_format"
    )
