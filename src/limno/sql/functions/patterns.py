"""Spark's date patterns, such as yyyy-MM-dd, for writing and reading times."""

import re

import pyarrow as pa

from limno.errors import InvalidInput
from limno.sql.clock import Clock, instant_in
from limno.sql.types import STRING, TIMESTAMP, TIMESTAMP_NTZ
from limno.sql.values import Value, commas, let, literal, quote, typed

_FIELDS = {  # letters: DuckDB's code, and the text that Spark accepts for them
    "yyyy": ("%Y", r"\d{4}"), "y": ("%Y", r"\d{4}"), "yy": ("%y", r"\d\d"), "MMMM": ("%B", "[A-Za-z]{3,}"),
    "MMM": ("%b", "[A-Za-z]{3}"), "MM": ("%m", r"\d\d"), "M": ("%-m", r"\d\d?"), "dd": ("%d", r"\d\d"),
    "d": ("%-d", r"\d\d?"), "DDD": ("%j", r"\d{3}"), "D": ("%-j", r"\d{1,3}"), "HH": ("%H", r"\d\d"),
    "H": ("%-H", r"\d\d?"), "hh": ("%I", r"\d\d"), "h": ("%-I", r"\d\d?"), "mm": ("%M", r"\d\d"),
    "m": ("%-M", r"\d\d?"), "ss": ("%S", r"\d\d"), "s": ("%-S", r"\d\d?"), "a": ("%p", "[AaPp][Mm]"),
    "EEEE": ("%A", ""), "EEE": ("%a", ""), "EE": ("%a", ""), "E": ("%a", ""),
}  # fmt: skip
_OFFSETS = {
    "X": r"Z|[+-]\d\d(?:\d\d)?",
    "XX": r"Z|[+-]\d{4}",
    "XXX": r"Z|[+-]\d\d:\d\d",
    "Z": r"[+-]\d{4}",
    "xxx": r"[+-]\d\d:\d\d",
}
_TOKEN = re.compile(r"'(?:[^']|'')*'|([A-Za-z])\1*|.", re.DOTALL)


def write_time(time: Value, pattern: str, clock: Clock) -> Value:
    def write(bound: Value, local: Value) -> str:
        pieces = [_written(token, bound, local) for token in _tokens(pattern)]
        return " || ".join([f"left(CAST({local} AS VARCHAR), 0)", *pieces])

    return typed(let([time, time if time.type == TIMESTAMP_NTZ else clock.to_local(time)], write), STRING)


def _written(token: str, instant: Value, local: Value) -> str:
    if token in _FIELDS:
        return f"strftime({local}, '{_FIELDS[token][0]}')"
    if token[0] == "S":
        return f"rpad(strftime({local}, '%f'), {len(token)}, '0')"
    if token in ("Q", "QQ", "QQQ"):
        return f"'{['', '0', 'Q'][len(token) - 1]}' || quarter({local})"
    if token in _OFFSETS and token != "X":
        minutes = f"((epoch_us({local}) - epoch_us({instant})) // 60000000)"
        layout = "%s%02d:%02d" if len(token) == 3 else "%s%02d%02d"
        offset = f"printf('{layout}', if({minutes} < 0, '-', '+'), abs({minutes}) // 60, abs({minutes}) % 60)"
        return f"if({minutes} = 0, 'Z', {offset})" if token[0] == "X" else offset
    return quote(_plain_text(token))


def read_time(text: Value, pattern: str, dtype: pa.DataType, clock: Clock) -> Value:
    """Return text in this pattern as a timestamp, with or without a zone, or null."""
    shape, groups, codes = "", [], []
    for token in _tokens(pattern):
        accepted = _accepted(token)
        if accepted:
            groups.append(token)
        shape += f"({accepted})" if accepted else "".join(rf"\x{{{ord(letter):x}}}" for letter in _plain_text(token))

    def read(parts: Value) -> str:
        fields, fraction, zone = [literal("")], "", None
        for n, token in enumerate(groups):
            if token in _FIELDS:
                fields.append(Value(f"{'20' * (token == 'yy') or quote('')} || {parts}.g{n}", STRING))
                codes.append("%Y" if token == "yy" else _FIELDS[token][0])
            elif token[0] == "S":
                fraction = f" + to_microseconds(CAST(rpad({parts}.g{n}, 6, '0') AS BIGINT))"
            else:
                zone = Value(f"{parts}.g{n}", STRING)
        if not any(token[0] == "y" for token in groups):
            fields.append(literal("1970"))
            codes.append("%Y")
        local = Value(
            f"(try_strptime(concat_ws('|', {commas(fields)}), '|{'|'.join(codes)}'){fraction})", TIMESTAMP_NTZ
        )
        placed = local if dtype != TIMESTAMP else instant_in(zone, local) if zone else clock.to_instant(local)
        return f"CASE WHEN {parts}.g0 <> '' THEN {placed} END"

    if not groups:
        raise InvalidInput(f"The pattern {pattern!r} has no date or time in it. Write one like 'yyyy-MM-dd'.")
    parts = f"regexp_extract({text}, '^{shape}$', {[f'g{n}' for n in range(len(groups))]})"
    return typed(f"list_transform([{parts}], lambda p: {read(Value('p', STRING))})[1]", dtype)


def _accepted(token: str) -> str | None:
    """Return the expression for the text that a token reads, unless it stands for itself or cannot be read."""
    if token in _FIELDS:
        return _FIELDS[token][1]
    return rf"\d{{1,{len(token)}}}" if token[0] == "S" else _OFFSETS.get(token)


def _tokens(pattern: str) -> list[str]:
    return [match[0] for match in _TOKEN.finditer(pattern)]


def _plain_text(token: str) -> str:
    if token[0] == "'" and len(token) > 1:
        return token[1:-1].replace("''", "'") or "'"
    if re.match(r"[A-Za-z\[\]'{}#]", token):
        raise InvalidInput(f"{token!r} is not supported in this date pattern. Write one like 'yyyy-MM-dd HH:mm:ss'.")
    return token
