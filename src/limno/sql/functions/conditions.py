"""Choosing between values, casts written as calls, and structs."""

from limno.sql import types
from limno.sql.casts import cast, unify
from limno.sql.comparisons import NULL_SAFE, compare
from limno.sql.functions.registry import MANY, Call, define, function
from limno.sql.values import Value, commas, let, literal, null, pack

_CASTS = {
    "bigint": types.BIGINT, "binary": types.BINARY, "boolean": types.BOOLEAN, "date": types.DATE,
    "double": types.DOUBLE, "float": types.FLOAT, "int": types.INT, "smallint": types.SMALLINT,
    "string": types.STRING, "timestamp": types.TIMESTAMP, "tinyint": types.TINYINT,
}  # fmt: skip

define("isnull", "any -> boolean", "{0} IS NULL")
define("isnotnull", "any -> boolean", "{0} IS NOT NULL")
define("isnan", "double -> boolean", "coalesce(isnan({0}), false)")
define("nanvl", "double, double -> double", "if(isnan({0}), {1}, {0})")
define("nullifzero", "number -> same", "if({0} = 0, NULL, {0})")
define("zeroifnull", "number -> same", "coalesce({0}, 0)")


@function(" ".join(_CASTS), 1)
def _cast(call: Call) -> Value:
    return cast(call.get(0), _CASTS[call.name], call.clock)


@function("typeof", 1)
def _typeof(call: Call) -> Value:
    return literal(types.type_name(call.get(0).type))


@function("coalesce", 1, MANY)
@function("ifnull nvl", 2)
@function("greatest least", 2, MANY)
def _pick(call: Call) -> Value:
    values = unify(call.all(), call.clock)
    return Value(f"{call.name if call.name in ('greatest', 'least') else 'coalesce'}({commas(values)})", values[0].type)


@function("if iff nvl2", 3)
def _if(call: Call) -> Value:
    test = f"{call.get(0)} IS NOT NULL" if call.name == "nvl2" else call.get(0, "boolean")
    yes, no = unify(call.all(start=1), call.clock)
    return Value(f"(CASE WHEN {test} THEN {yes} ELSE {no} END)", yes.type)


@function("nullif", 2)
def _nullif(call: Call) -> Value:
    return Value(let(call.all(), lambda a, b: f"if({compare('=', a, b, call.clock)}, NULL, {a})"), call.get(0).type)


@function("equal_null", 2)
def _equal_null(call: Call) -> Value:
    return compare(NULL_SAFE, call.get(0), call.get(1), call.clock)


@function("decode", 3, MANY)
def _decode(call: Call) -> Value:
    subject, *rest = call.all()
    default = rest.pop() if len(rest) % 2 else null()
    *results, default = unify([*rest[1::2], default], call.clock)
    tests = [compare(NULL_SAFE, subject, key, call.clock) for key in rest[::2]]
    whens = " ".join(f"WHEN {test} THEN {result}" for test, result in zip(tests, results, strict=True))
    return Value(f"(CASE {whens} ELSE {default} END)", default.type)


@function("struct", 1, MANY)
def _struct(call: Call) -> Value:
    return pack([call.arguments.label(n) or f"col{n + 1}" for n in range(len(call))], call.all())


@function("named_struct", 2, MANY)
def _named_struct(call: Call) -> Value:
    if len(call) % 2:
        raise call.error("names and values must come in pairs")
    return pack([call.constant(n, "string") for n in range(0, len(call), 2)], call.all()[1::2])
