"""Strings and bytes."""

import re

from pyarrow.types import is_decimal, is_integer, is_list

from limno.sql.casts import cast, unify
from limno.sql.functions.numbers import round_to
from limno.sql.functions.registry import MANY, Call, define, function, within_size
from limno.sql.printing import joined
from limno.sql.types import BINARY, BOOLEAN, DOUBLE, INT, STRING
from limno.sql.values import Value, commas, each, fill, literal, typed

_START = "CASE WHEN {1} > 0 THEN {1} - 1 WHEN {1} < 0 THEN length({0}) + {1} ELSE 0 END"  # counted from 0

define("lower lcase", "string -> string", "lower({0})")
define("upper ucase", "string -> string", "upper(replace({0}, 'ß', 'SS'))")
define(
    "initcap",
    "string -> string",
    "array_to_string(list_transform(string_split(lower({0}), ' '), lambda e: upper(e[1]) || e[2:]), ' ')",
)
define("ascii", "string -> int", "greatest(unicode({0}), length({0}) * 0)")
define("chr char", "bigint -> string", "CASE WHEN {0} < 0 THEN '' ELSE chr(CAST({0} % 256 AS INTEGER)) END")
define("contains", "string, string -> boolean", "contains({0}, {1})")
define("startswith", "string, string -> boolean", "starts_with({0}, {1})")
define("endswith", "string, string -> boolean", "ends_with({0}, {1})")
define("instr", "string, string -> int", "strpos({0}, {1})")
define(
    "locate position",
    "string, string, int=1 -> int",
    "CASE WHEN {2} IS NULL THEN 0 WHEN {0} || {1} IS NULL THEN NULL WHEN {2} < 1 THEN 0 WHEN {0} = '' THEN 1"
    " ELSE coalesce(nullif(strpos(substr({1}, {2}), {0}), 0) + {2} - 1, 0) END",
)
define("left right", "string, int -> string", "{name}({0}, if({1} < 0, 0, {1}))")
define(
    "lpad rpad",
    "string, int, string=' ' -> string",
    within_size("{1}", "if({2} = '', left({0}, if({1} < 0, 0, {1})), {name}({0}, {1}, {2}))", "{1}"),
)
define("repeat", "string, int -> string", within_size("length({0}) * {1}", "repeat({0}, {1})", "{1}"))
define("space", "int -> string", within_size("{0}", "repeat(' ', {0})", "{0}"))
define("replace", "string, string, string='' -> string", "replace({0}, {1}, {2})")
define("translate", "string, string, string -> string", "translate({0}, {1}, {2})")
define("btrim", "string, string=' ' -> string", "trim({0}, {1})")
define(
    "overlay",
    "string, string, int, int=-1 -> string",
    "left({0}, greatest({2} - 1, 0)) || {1} || substr({0}, {2} + if({3} < 0, length({1}), {3}))",
)
define(
    "split_part",
    "string, string, int -> string",
    "CASE WHEN {0} || {1} || {2} IS NOT NULL THEN coalesce(if({1} = '', [{0}], string_split({0}, {1}))[{2}], '') END",
)
define(
    "substring_index",
    "string, string, int -> string",
    "CASE WHEN {0} || {1} || {2} IS NULL THEN NULL WHEN {1} = '' OR {2} = 0 THEN '' ELSE"
    " list_reduce(if({2} > 0, string_split({0}, {1})[:{2}], string_split({0}, {1})[{2}:]),"
    " lambda a, e: a || {1} || e) END",
)
define(
    "find_in_set",
    "string, string -> int",
    "CASE WHEN {0} || {1} IS NOT NULL THEN coalesce(list_position(string_split({1}, ','), {0}), 0) END",
)
define("octet_length", "binary -> int", "octet_length({0})")
define("bit_length", "binary -> int", "8 * octet_length({0})")
define("md5 sha1", "binary -> string", "{name}({0})")
define("sha", "binary -> string", "sha1({0})")
define(
    "base64",
    "binary -> string",
    r"rtrim(regexp_replace(base64({0}), '(.{{76}})', '\1' || chr(13) || chr(10), 'g'), chr(13) || chr(10))",
)
define("unbase64", "string -> binary", r"from_base64(regexp_replace({0}, '\s', '', 'g'))")
define("unhex", "string -> binary", "TRY(unhex({0}))")
define("url_decode", "string -> string", "url_decode(replace({0}, '+', ' '))")
define(
    "url_encode", "string -> string", "replace(replace(replace(url_encode({0}), '%20', '+'), '%2A', '*'), '~', '%7E')"
)


@function("length len char_length character_length", 1)
def _length(call: Call) -> Value:
    if call.get(0).type == BINARY:
        return fill("octet_length({0})", INT, call.get(0))
    return fill("length({0})", INT, call.get(0, "string"))


@function("substring substr", 2, 3)
def _substring(call: Call) -> Value:
    if call.get(0).type == BINARY:
        raise call.error("binary values are not supported")
    text, start, size = call.get(0, "string"), call.get(1, "int"), call.get(2, "int", 2**31 - 1)
    if (start.constant or 0) > 0 and (size.constant or 0) > 0:
        return fill("substr({0}, {1}, {2})", STRING, text, start, size)
    size_left = f"greatest(CAST({{2}} AS BIGINT) + least({_START}, 0), 0)"
    return fill(
        f"CASE WHEN {{1}} + 0 * {{2}} IS NOT NULL THEN substr({{0}}, greatest({_START}, 0) + 1, {size_left}) END",
        STRING,
        text,
        start,
        size,
    )


@function("trim ltrim rtrim", 1, 2)
def _trim(call: Call) -> Value:
    *characters, text = call.all("string")
    return fill(f"{call.name}({{0}}, {{1}})", STRING, text, *characters or [literal(" ")])


@function("concat", 1, MANY)
def _concat(call: Call) -> Value:
    values = call.all()
    if any(is_list(value.type) for value in values):
        values = unify(call.all("array"), call.clock)
    elif any(value.type != BINARY for value in values):
        values = call.all("string")
    return typed(" || ".join(value.sql for value in values), values[0].type)


@function("concat_ws", 2, MANY)
def _concat_ws(call: Call) -> Value:
    separator = call.get(0, "string")
    if not any(is_list(value.type) for value in call.all()):
        return typed(f"concat_ws({commas(call.all('string'))})", STRING)
    lists = [
        each(value, lambda element: cast(element, STRING, call.clock)).sql
        if is_list(value.type)
        else f"[{call.get(n, 'string')}]"
        for n, value in enumerate(call.all(start=1), start=1)
    ]
    return joined(Value(f"flatten([{', '.join(lists)}])", STRING), separator)


@function("elt", 2, MANY)
def _elt(call: Call) -> Value:
    return typed(f"[{commas(call.all('string', start=1))}][greatest({call.get(0, 'int')}, 0)]", STRING)


@function("reverse", 1)
def _reverse(call: Call) -> Value:
    if is_list((value := call.get(0)).type):
        return Value(f"list_reverse({value})", value.type)
    return fill("array_to_string(list_reverse(string_split({0}, '')), '')", STRING, call.get(0, "string"))


@function("hex", 1)
def _hex(call: Call) -> Value:
    return fill("hex({0})", STRING, call.get(0, "bigint" if is_integer(call.get(0).type) else "binary"))


@function("sha2", 2)
def _sha2(call: Call) -> Value:
    if call.constant(1, "int") not in (0, 256):
        raise call.error("only 256 bits are supported")
    return fill("sha256({0})", STRING, call.get(0, "binary"))


@function("like ilike", 2, 3)
def _like(call: Call) -> Value:
    text, pattern, escape = call.get(0, "string"), call.get(1, "string"), call.constant(2, "string", "\\")
    is_plain = pattern.constant is not None and escape not in pattern.constant  # DuckDB is faster without ESCAPE
    return Value(f"({text} {call.name.upper()} {pattern}{'' if is_plain else f' ESCAPE {literal(escape)}'})", BOOLEAN)


@function("format_number", 2)
def _format_number(call: Call) -> Value:
    places = call.constant(1, "int")
    if not 0 <= places <= 18:
        raise call.error("the number of places must be between 0 and 18")
    value = call.get(0, "number")
    if is_integer(value.type):
        return fill(f"format('{{{{:,}}}}', {{0}}) || '{'.' * bool(places)}{'0' * places}'", STRING, value)
    if is_decimal(value.type):
        value = round_to(value, places, to_even=True)
    special = "WHEN isnan({0}) THEN 'NaN' WHEN isinf({0}) THEN if({0} < 0, '-∞', '∞')"
    return fill(
        f"CASE {special} ELSE format('{{{{:,.{places}f}}}}', {{0}}) END", STRING, cast(value, DOUBLE, call.clock)
    )


@function("format_string printf", 1, MANY)
def _format_string(call: Call) -> Value:
    pieces, used = [], 0
    for n, part in enumerate(re.split(r"(%[^a-zA-Z%]*[a-zA-Z%])", call.constant(0, "string"))):
        if n % 2 == 0 or part == "%%":
            pieces.append(literal("%" if n % 2 else part))
            continue
        match, used = re.fullmatch(r"%([-0]?)(\d{0,3})(,?)(?:\.(\d))?([sdf])", part), used + 1
        if not match or used >= len(call):
            raise call.error(f"{part} is not supported or has no argument. Use forms such as %s, %5d, %,d and %.2f")
        pieces.append(_formatted(call, used, *match.groups()))
    return typed(f"concat({commas(pieces)})", STRING)


def _formatted(call: Call, index: int, *spelling: str) -> Value:
    flag, width, comma, places, kind = spelling
    value = call.get(index, {"s": "string", "d": "integer", "f": "double"}[kind])
    layout = {"-": "<", "0": "0", "": ">"}[flag] * bool(width) + width + comma
    missing = "null"[: int(places or 4)]
    if kind == "s" and places:
        value = typed(f"left({value}, {places})", STRING)
    if kind == "f":  # Java rounds half up where C rounds the binary value
        value, layout = round_to(value, int(places or 6)), f"{layout}.{places or 6}f"
    return typed(
        f"coalesce(format('{{:{layout}}}', {value}), format('{{:{'<' if flag == '-' else '>'}{width}}}', '{missing}'))",
        STRING,
    )
