"""Values as Spark casts them to text."""

from pyarrow.types import is_decimal, is_floating, is_list, is_map, is_struct

from limno.sql.clock import Clock
from limno.sql.types import BINARY, DAYS, DURATION, MONTHS, STRING, TIMESTAMP, TIMESTAMP_NTZ, VARIANT
from limno.sql.values import Value, each, entries, field, fill, let, literal, typed

# Java writes a number outside [0.001, 10 million) as 1.5E10. The digits come from DuckDB's shortest form.
_DIGITS = "replace(split_part({0}, 'e', 1), '.', '')"
_SCIENTIFIC = (
    f"left(trim({_DIGITS}, '0'), 1) || '.' || coalesce(nullif(substr(trim({_DIGITS}, '0'), 2), ''), '0') || 'E' || "
    "(coalesce(TRY_CAST(split_part({0}, 'e', 2) AS INTEGER), 0) + strpos(split_part({0}, 'e', 1) || '.', '.') - 2"
    f" - length({_DIGITS}) + length(ltrim({_DIGITS}, '0')))"
).format("CAST(abs({0}) AS VARCHAR)")
_FLOAT = (
    "CASE WHEN {0} = 0 OR abs({0}) >= 0.001 AND abs({0}) < 10000000 THEN CAST({0} AS VARCHAR)"
    " WHEN isnan({0}) THEN 'NaN' ELSE if({0} < 0, '-', '') || if(isinf({0}), 'Infinity', " + _SCIENTIFIC + ") END"
)
_INTERVALS = {
    DAYS: "'INTERVAL ''' || ({0} // 86400000000) || ''' DAY'",
    DURATION: "'INTERVAL ''' || if({0} < 0, '-', '') || (abs({0}) // 86400000000) || ' '"
    " || CAST(CAST(make_timestamp(abs({0})) AS TIME) AS VARCHAR) || ''' DAY TO SECOND'",
    MONTHS: "'INTERVAL ''' || if({0} < 0, '-', '') || (abs({0}) // 12) || '-' || (abs({0}) % 12) || ''' YEAR TO MONTH'",
}


def to_text(value: Value, clock: Clock) -> Value:
    def part(inner: Value) -> Value:
        return Value(f"coalesce({to_text(inner, clock)}, 'null')", STRING)

    dtype = value.type
    if dtype == STRING:
        return value
    if dtype == VARIANT:
        return fill("json_extract_string({0}, '$')", STRING, value)
    if dtype == BINARY:
        return fill("decode({0}, 'replace')", STRING, value)
    if dtype == TIMESTAMP:
        return to_text(Value(clock.to_local(value).sql, TIMESTAMP_NTZ), clock)
    if dtype in _INTERVALS:
        return fill(_INTERVALS[dtype], STRING, value)
    if is_floating(dtype):
        return fill(_FLOAT, STRING, value)
    if is_decimal(dtype) and dtype.precision == dtype.scale:  # DuckDB leaves out the leading zero
        return fill("replace(replace(CAST({0} AS VARCHAR), '0.', '.'), '.', '0.')", STRING, value)
    if is_map(dtype):
        pairs = each(
            entries(value), lambda pair: typed(f"{part(field(pair, 0))} || ' -> ' || {part(field(pair, 1))}", STRING)
        )
        return typed(f"'{{' || {joined(pairs, ', ')} || '}}'", STRING)
    if is_list(dtype):
        return typed(f"'[' || {joined(each(value, part), ', ')} || ']'", STRING)
    if is_struct(dtype):

        def braces(struct: Value) -> str:
            fields = " || ', ' || ".join(part(field(struct, n)).sql for n in range(len(dtype)))
            return f"CASE WHEN {struct} IS NOT NULL THEN '{{' || {fields} || '}}' END"

        return Value(let([value], braces), STRING)
    return typed(value.sql, STRING)


def joined(texts: Value, separator: Value | str) -> Value:
    """Return an array's texts with a separator between them. Nulls are left out."""
    separator = literal(separator) if isinstance(separator, str) else separator
    text = "array_to_string({0}, {1})"
    if separator.constant is None:  # DuckDB wants a constant
        text = "substr(array_to_string(list_transform({0}, lambda e: {1} || e), ''), length({1}) + 1)"
    return fill(
        f"CASE WHEN {{0}} IS NOT NULL AND {{1}} IS NOT NULL THEN coalesce({text}, '') END", STRING, texts, separator
    )
