"""Regular expressions. Java's are turned into RE2's, and refused where RE2 has no match for them."""

import re

import pyarrow as pa

from limno.sql.functions.registry import Call, function
from limno.sql.types import BOOLEAN, INT, STRING
from limno.sql.values import Value, fill, literal

_TEXTS = pa.list_(STRING)
_PIECE = re.compile(
    r"\\Q.*?(?:\\E|\Z)|\\u[0-9a-fA-F]{4}|\\p\{\w+\}|\\.|\(\?<?[=!>]|\(\?<|[*+?}]\+|&&|\[\^?\]?|.", re.DOTALL
)
_CLASSES = {r"\s": r"\t-\r ", r"\h": r"\t\p{Zs}"} | {
    rf"\p{{{name}}}": f"[:{name.lower()}:]"
    for name in ("Alpha", "Alnum", "Digit", "Lower", "Upper", "Punct", "Space", "ASCII", "XDigit")
}
_REFUSED = re.compile(r"\\[1-9kGZ]|\(\?<?[=!>]|[*+?}]\+")


def _pattern(call: Call, index: int = 1, *, only_tests: bool = False) -> Value:
    given = call.get(index, "string")
    if not given.is_fixed:
        return given
    pattern, pieces, in_class = call.constant(index, "string"), [], False
    for piece in _PIECE.findall(pattern):
        if (in_class and (piece == "&&" or piece[0] == "[")) or (not in_class and _REFUSED.fullmatch(piece)):
            raise call.error(
                "look-around, back-references, possessive quantifiers and nested classes are not supported"
            )
        if piece in _CLASSES:
            piece = _CLASSES[piece] if in_class else f"[{_CLASSES[piece]}]"
        elif piece.startswith(r"\u"):
            piece = rf"\x{{{piece[2:]}}}"
        elif in_class or piece[0] == "[":
            in_class = piece != "]"
        elif piece == "(?<":
            piece = "(?P<"
        elif piece == "." and not re.search(r"\(\?[a-z]*s", pattern):
            piece = r"[^\n\r\x{85}\x{2028}\x{2029}]"
        elif piece == "$" and only_tests:  # Java's also matches before a last line break
            piece = r"(?:\r?\n?$)"
        pieces.append(piece)
    return literal("".join(pieces))


@function("rlike regexp regexp_like", 2)
def _rlike(call: Call) -> Value:
    return fill("regexp_matches({0}, {1})", BOOLEAN, call.get(0, "string"), _pattern(call, only_tests=True))


@function("regexp_extract regexp_extract_all", 2, 3)
def _extract(call: Call) -> Value:
    text, pattern, group = call.get(0, "string"), _pattern(call), call.constant(2, "int", 1)
    if pattern.constant is not None:
        groups = len(re.findall(r"\((?!\?)|\(\?P<", re.sub(r"\\.|\[\^?\]?(?:\\.|[^\]])*\]", "_", pattern.constant)))
        if not 0 <= group <= groups:
            raise call.error(
                f"the pattern has {groups} groups, so there is no group {group}. Group 0 is the whole match"
            )
    if call.name == "regexp_extract":
        return fill(f"regexp_extract({{0}}, {{1}}, {group})", STRING, text, pattern)
    return fill(
        f"list_transform(regexp_extract_all({{0}}, {{1}}, {group}), lambda e: coalesce(e, ''))", _TEXTS, text, pattern
    )


@function("regexp_substr", 2)
def _substr(call: Call) -> Value:
    return fill("nullif(regexp_extract({0}, {1}), '')", STRING, call.get(0, "string"), _pattern(call))


@function("regexp_count", 2)
def _count(call: Call) -> Value:
    return fill("len(regexp_extract_all({0}, {1}))", INT, call.get(0, "string"), _pattern(call))


@function("regexp_replace", 3)
def _replace(call: Call) -> Value:
    def for_re2(match: re.Match[str]) -> str:
        if match[0] == "$":
            raise call.error(r"a $ in the replacement must be followed by a group's number. Write \\$ for the sign")
        return f"\\{match[1]}" if match[1] else match[2].replace("\\", "\\\\")

    replacement = re.sub(r"\$(\d)?|\\(.)", for_re2, call.constant(2, "string"), flags=re.DOTALL)
    return fill(
        "regexp_replace({0}, {1}, {2}, 'g')", STRING, call.get(0, "string"), _pattern(call), literal(replacement)
    )


@function("split", 2, 3)
def _split(call: Call) -> Value:
    text, pattern, limit = call.get(0, "string"), _pattern(call), call.constant(2, "int", -1)
    if limit <= 0:
        return fill(
            "CASE WHEN {1} IS NOT NULL THEN if({0} = '', [''], regexp_split_to_array({0}, {1})) END",
            _TEXTS,
            text,
            pattern,
        )
    parts, gaps = "regexp_split_to_array({0}, {1})", "regexp_extract_all({0}, {1})"
    taken = " + ".join(f"length(array_to_string({pieces}[1:{limit - 1}], ''))" for pieces in (parts, gaps))
    return fill(
        f"if(len({parts}) <= {limit}, {parts}, {parts}[1:{limit - 1}] || [substr({{0}}, {taken} + 1)])",
        _TEXTS,
        text,
        pattern,
    )


@function("str_to_map", 1, 3)
def _str_to_map(call: Call) -> Value:
    between, within = (_pattern(call, n) if n < len(call) else literal(default) for n, default in ((1, ","), (2, ":")))
    key = "regexp_split_to_array(e, {2})[1]"
    value = f"CASE WHEN regexp_matches(e, {{2}}) THEN substr(e, length({key} || regexp_extract(e, {{2}})) + 1) END"
    pair = f"struct_pack(k := {key}, v := {value})"
    template = f"map_from_entries(list_transform(regexp_split_to_array({{0}}, {{1}}), lambda e: {pair}))"
    return fill(template, pa.map_(STRING, STRING), call.get(0, "string"), between, within)
