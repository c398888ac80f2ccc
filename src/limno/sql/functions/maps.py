"""Maps."""

import pyarrow as pa
from pyarrow.types import is_struct

from limno.sql import types
from limno.sql.casts import cast, unify
from limno.sql.functions.arrays import array_of
from limno.sql.functions.registry import MANY, Call, function
from limno.sql.values import Value, entries, fill, from_entries


@function("map", 0, MANY)
@function("map_from_arrays", 2)
def _map(call: Call) -> Value:
    if len(call) % 2:
        raise call.error("keys and values must come in pairs")
    keys, items = [array_of(call.all()[n::2], call.clock) for n in (0, 1)] if call.name == "map" else call.all("array")
    key_type = types.STRING if keys.type.value_type == types.NULL else keys.type.value_type
    return fill(
        "map({0}, {1})", pa.map_(key_type, items.type.value_type), cast(keys, pa.list_(key_type), call.clock), items
    )


@function("map_keys map_values", 1)
def _side(call: Call) -> Value:
    mapping = call.get(0, "map")
    return Value(
        f"{call.name}({mapping})",
        pa.list_(mapping.type.key_type if call.name == "map_keys" else mapping.type.item_type),
    )


@function("map_entries", 1)
def _entries(call: Call) -> Value:
    return entries(call.get(0, "map"))


@function("map_from_entries", 1)
def _from_entries(call: Call) -> Value:
    pair = call.get(0, "array").type.value_type
    if not is_struct(pair) or len(pair) != 2 or pair[0].type == types.NULL:
        raise call.error("the argument must be an array of structs with a key and a value")
    return from_entries(call.get(0))


@function("map_contains_key", 2)
def _contains_key(call: Call) -> Value:
    mapping = call.get(0, "map")
    return fill(
        "map_contains({0}, {1})",
        types.BOOLEAN,
        mapping,
        cast(call.get(1), mapping.type.key_type, call.clock, safe=True),
    )


@function("map_concat", 1, MANY)
def _concat(call: Call) -> Value:
    lists = [entries(mapping) for mapping in unify(call.all("map"), call.clock)]
    return from_entries(Value(f"({' || '.join(pairs.sql for pairs in lists)})", lists[0].type))
