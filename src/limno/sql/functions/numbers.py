"""Mathematics."""

import pyarrow as pa
from pyarrow.types import is_decimal, is_floating, is_integer

from limno.sql import types
from limno.sql.arithmetic import calculate, negate
from limno.sql.casts import cast, unify
from limno.sql.functions.registry import Call, define, function
from limno.sql.types import BIGINT, DOUBLE, INT
from limno.sql.values import Value, fill, let, typed

define("acos asin atan cbrt cos cosh cot degrees exp radians sin sinh sqrt tan tanh", "double -> double", "{name}({0})")
define("atan2 pow power", "double, double -> double", "{name}({0}, {1})")
define("ln log10 log2", "double -> double", "CASE WHEN {0} > 0 THEN {name}({0}) END")
# Kahan's forms, which keep their digits near zero.
define(
    "log1p",
    "double -> double",
    "CASE WHEN 1 + {0} = 1 OR {0} = 'inf' THEN {0} WHEN {0} > -1 THEN ln(1 + {0}) * ({0} / (1 + {0} - 1)) END",
)
define("expm1", "double -> double", "if(abs({0}) < 1, 2 * tanh({0} / 2) / (1 - tanh({0} / 2)), exp({0}) - 1)")
define("hypot", "double, double -> double", "sqrt({0} * {0} + {1} * {1})")
define("sign signum", "double -> double", "if(isnan({0}), {0}, sign({0}))")
define("rint", "double -> double", "if(abs({0} - trunc({0})) = 0.5, 2 * round({0} / 2), round({0}))")
define("pi", " -> double", "pi()")
define("e", " -> double", "exp(1)")
define("positive", "number -> same", "{0}")
define("factorial", "int -> bigint", "CASE WHEN {0} BETWEEN 0 AND 20 THEN factorial({0}) END")
define("~", "integer -> same", "~ {0}")
define("bit_count", "integer -> int", "bit_count(CAST({0} AS BIGINT))")
define(
    "width_bucket",
    "double, double, double, bigint -> bigint",
    "CASE WHEN {3} <= 0 OR {1} = {2} OR isnan({0}) OR NOT isfinite({1} + {2}) THEN NULL"
    " WHEN ({0} - {1}) / ({2} - {1}) < 0 THEN 0"
    " WHEN ({0} - {1}) / ({2} - {1}) >= 1 THEN {3} + 1 ELSE trunc({3} * ({0} - {1}) / ({2} - {1})) + 1 END",
)

_OPERATORS = {"mod": "%", "try_add": "+", "try_divide": "/", "try_mod": "%", "try_multiply": "*", "try_subtract": "-"}


@function(" ".join(_OPERATORS), 2)
def _operator(call: Call) -> Value:
    plain = calculate(_OPERATORS[call.name], call.get(0), call.get(1), call.clock)
    if _OPERATORS[call.name] in "/%":
        return plain
    return Value(let(call.all(), lambda a, b: f"TRY({calculate(_OPERATORS[call.name], a, b, call.clock)})"), plain.type)


@function("pmod", 2)
def _pmod(call: Call) -> Value:
    rest = calculate("%", call.get(0), call.get(1), call.clock)
    return fill("if({0} < 0, ({0} + {1}) % {1}, {0})", rest.type, rest, call.get(1, "number"))


@function("abs", 1)
def _abs(call: Call) -> Value:
    value = call.get(0, "any" if call.get(0).type in types.INTERVALS else "number")
    return Value(f"abs({value})", value.type)


@function("negative", 1)
def _negative(call: Call) -> Value:
    return negate(call.get(0), call.clock)


@function("log", 1, 2)
def _log(call: Call) -> Value:
    if len(call) == 1:
        return fill("CASE WHEN {0} > 0 THEN ln({0}) END", DOUBLE, call.get(0, "double"))
    return fill("CASE WHEN {0} > 0 AND {1} > 0 THEN ln({1}) / ln({0}) END", DOUBLE, *call.all("double"))


@function("ceil ceiling floor", 1)
def _to_whole(call: Call) -> Value:
    value = call.get(0, "number")
    if is_integer(value.type):
        return cast(value, BIGINT, call.clock)
    if is_decimal(value.type):
        digits = value.type.precision - value.type.scale + bool(value.type.scale)
        return typed(f"{call.name}({value})", types.bounded_decimal(digits, 0))
    return fill(f"if(isnan({{0}}), 0, {call.name}({{0}}))", BIGINT, value)


@function("round bround", 1, 2)
def _round(call: Call) -> Value:
    if abs(places := call.constant(1, "int", 0)) > 18:
        raise call.error("the number of places must be between -18 and 18")
    return round_to(call.get(0, "number"), places, to_even=call.name == "bround")


def round_to(value: Value, places: int, *, to_even: bool = False) -> Value:
    dtype = value.type
    if is_decimal(dtype):
        scale = max(min(places, dtype.scale), 0)
        digits = max(dtype.precision - dtype.scale + 1 + scale, -places + 1)
        dtype = pa.decimal128(min(digits, types.MAX_DIGITS), scale)
    # Spark rounds the shortest decimal form of a double, so 1.005 goes up. That matters only next to a tie.
    exact = "TRY_CAST(CAST(CAST({0} AS DOUBLE) AS VARCHAR) AS DECIMAL(38, 20))"
    if not is_floating(dtype):
        exact = f"CAST({{0}} AS DECIMAL(38, {getattr(value.type, 'scale', 0)}))"
    rounded = f"round({exact}, {places})"
    if to_even:
        unit = f"CAST('1e{-places}' AS DECIMAL(20, {max(places, 0)}))"
        rounded = f"if(abs({exact} % (2 * {unit})) * 2 = {unit}, trunc({exact}, {places}), {rounded})"
    if not is_floating(dtype):
        return fill(rounded, dtype, value)
    scaled = f"(CAST({{0}} AS DOUBLE) * 1e{places})"
    near_tie = f"abs(abs({scaled} - trunc({scaled})) - 0.5) < 1e-9 + abs({scaled}) * 1e-15"
    plain = f"round({scaled}) / 1e{places}" if places >= 0 else f"round({scaled}) * 1e{-places}"
    slow = f"coalesce(CAST(CAST({rounded} AS VARCHAR) AS DOUBLE), {{0}})"
    return fill(
        f"CASE WHEN NOT isfinite({scaled}) THEN {{0}} WHEN {near_tie} THEN {slow} ELSE {plain} END + 0", dtype, value
    )


@function("& | ^", 2)
def _bitwise(call: Call) -> Value:
    a, b = unify(call.all("integer"), call.clock)
    return typed(f"xor({a}, {b})" if call.name == "^" else f"{a} {call.name} {b}", a.type)


@function("shiftleft shiftright", 2)
def _shift(call: Call) -> Value:
    value = call.get(0, "integer")
    dtype = types.common_type([value.type, INT])
    bits = dtype.bit_width
    if call.name == "shiftright":
        return fill(f"{{0}} >> ({{1}} & {bits - 1})", dtype, cast(value, dtype, call.clock), call.get(1, "int"))
    shifted = f"CAST({{0}} AS HUGEINT) * (CAST(1 AS HUGEINT) << ({{1}} & {bits - 1}))"
    return fill(
        f"(({shifted} + {2 ** (bits - 1)}) & {2**bits - 1}) - {2 ** (bits - 1)}", dtype, value, call.get(1, "int")
    )


@function("rand random uuid", 0)
def _random(call: Call) -> Value:
    if not call.session.is_random:
        raise call.error("the result differs from run to run, which is not allowed here")
    return typed("uuid()", types.STRING) if call.name == "uuid" else Value("random()", DOUBLE)
