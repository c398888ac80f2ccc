"""Functions that exist only over a window."""

from limno.sql.casts import cast
from limno.sql.functions.registry import Call, function
from limno.sql.types import DOUBLE, INT
from limno.sql.values import Value, literal


@function("row_number rank dense_rank percent_rank cume_dist", 0, role="window")
def _rank(call: Call) -> Value:
    return call.aggregate(call.name, DOUBLE if call.name in ("percent_rank", "cume_dist") else INT)


@function("ntile", 1, role="window")
def _ntile(call: Call) -> Value:
    return call.aggregate("ntile", INT, literal(call.constant(0, "int")))


@function("lag lead", 1, 3, role="window", clauses=("IGNORE NULLS",))
@function("nth_value", 2, role="window", clauses=("IGNORE NULLS",))
def _neighbour(call: Call) -> Value:
    value = call.get(0)
    default = [cast(call.get(2), value.type, call.clock)] if len(call) == 3 else []
    offset = literal(call.constant(1, "int", 1))
    return call.aggregate(call.name, value.type, value, offset, *default, tail=" IGNORE NULLS" * call.ignores_nulls)
