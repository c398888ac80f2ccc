"""Numbers and intervals as Spark SQL writes them."""

import re
from decimal import Decimal

from sqlglot import exp

from limno.errors import InvalidInput
from limno.sql.syntax import shown
from limno.sql.types import DAYS, DURATION, MONTHS
from limno.sql.values import Value, literal

MICROSECONDS_IN = {
    "microsecond": 1, "millisecond": 1000, "second": 10**6, "minute": 60 * 10**6, "hour": 3600 * 10**6,
    "day": 86400 * 10**6, "week": 7 * 86400 * 10**6,
}  # fmt: skip
MONTHS_IN = {"month": 1, "quarter": 3, "year": 12}
_SPAN_UNITS = ["year", "month", "day", "hour", "minute", "second"]
_AMOUNT = r"[+-]?\d{1,18}(?:\.\d{1,9})?"


def number(text: str) -> Value:
    if not re.fullmatch(r"(\d{1,400}\.?\d{0,400}|\.\d{1,400})([eE][+-]?\d+)?", text):
        raise InvalidInput(f"{text[:40]!r} is not a number.")
    return literal(float(text) if "e" in text.lower() else Decimal(text) if "." in text else int(text))


def interval(node: exp.Expr, text: str) -> Value:
    """Return INTERVAL 2 DAYS, INTERVAL '1 day 2 hours' or INTERVAL '1 02:03' DAY TO MINUTE."""
    amounts = _amounts(node.args.get("unit"), text.strip().lower())
    units = {unit for _, unit in amounts}
    if units and units <= MONTHS_IN.keys():
        return literal(int(sum(Decimal(amount) * MONTHS_IN[unit] for amount, unit in amounts)), MONTHS)
    if units and units <= MICROSECONDS_IN.keys():
        total = int(sum(Decimal(amount) * MICROSECONDS_IN[unit] for amount, unit in amounts))
        return literal(total, DAYS if units <= {"day", "week"} else DURATION)
    raise InvalidInput(f"{shown(node)} is not a valid interval. Write one like INTERVAL 2 DAYS; add months separately.")


def _amounts(unit: exp.Expr | None, text: str) -> list[tuple[str, str]]:
    if isinstance(unit, exp.IntervalSpan):
        ends = [end.name.lower().removesuffix("s") for end in (unit.this, unit.expression)]
        if not {*ends} <= {*_SPAN_UNITS}:
            return []
        units = _SPAN_UNITS[_SPAN_UNITS.index(ends[0]) : _SPAN_UNITS.index(ends[1]) + 1]
        amounts = re.split(r"[- :]", text.lstrip("+-"))
        if len(amounts) != len(units):
            return []
        text = " ".join(
            f"{'-' * text.startswith('-')}{amount} {name}" for amount, name in zip(amounts, units, strict=True)
        )
    elif unit:
        text = f"{text} {unit.name.lower()}"
    if not re.fullmatch(rf"(?:{_AMOUNT}\s+[a-z]+\s*)+", text):
        return []
    pairs = [(amount, name.removesuffix("s")) for amount, name in re.findall(rf"({_AMOUNT})\s+([a-z]+)", text)]
    return pairs if all("." not in amount or name == "second" for amount, name in pairs) else []
