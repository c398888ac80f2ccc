"""Dates and times. A `local` argument is what the session's clocks show."""

from datetime import UTC

from limno.errors import suggest
from limno.spec.zones import zone_named
from limno.sql import types
from limno.sql.arithmetic import add_interval
from limno.sql.casts import cast, or_fail
from limno.sql.clock import Clock, instant_in, local_in
from limno.sql.functions.patterns import read_time, write_time
from limno.sql.functions.registry import Call, define, function
from limno.sql.literals import MICROSECONDS_IN, MONTHS_IN
from limno.sql.types import BIGINT, DATE, DAY, DOUBLE, INT, STRING, TIMESTAMP, TIMESTAMP_NTZ
from limno.sql.values import Value, fill, literal, typed

_DEFAULT_PATTERN = "yyyy-MM-dd HH:mm:ss"
_PARTS = {
    "year y years yr yrs": "year({0})", "yearofweek": "isoyear({0})", "quarter qtr": "quarter({0})",
    "month mon mons months": "month({0})", "week w weeks": "weekofyear({0})", "day d days": "day({0})",
    "dayofweek dow": "dayofweek({0}) + 1", "dayofweek_iso dow_iso": "isodow({0})", "doy": "dayofyear({0})",
    "hour h hours hr hrs": "hour({0})", "minute m min mins minutes": "minute({0})",
}  # fmt: skip
_SECONDS = ("second", "s", "sec", "seconds", "secs")
_TRUNC_ALIASES = {"yyyy": "year", "yy": "year", "mm": "month", "mon": "month", "dd": "day"}
_WEEKDAYS = "['MO', 'TU', 'WE', 'TH', 'FR', 'SA', 'SU']"

define("year quarter month day dayofmonth dayofyear weekofyear hour minute second", "local -> int", "{name}({0})")
define("dayofweek", "local -> int", "dayofweek({0}) + 1")
define("weekday", "local -> int", "isodow({0}) - 1")
define("dayname", "local -> string", "strftime({0}, '%a')")
define("monthname", "local -> string", "strftime({0}, '%b')")
define("last_day", "date -> date", "last_day({0})")
define(
    "next_day",
    "date, string -> date",
    f"{{0}} + CAST((list_position({_WEEKDAYS}, upper(left({{1}}, 2))) - isodow({{0}}) + 6) % 7 + 1 AS INTEGER)",
)
define("date_sub", "date, int -> date", "{0} - {1}")
define("add_months", "date, int -> date", "{0} + to_months({1})")
define("make_date", "int, int, int -> date", "make_date({0}, {1}, {2})")
define("unix_date", "date -> int", "{0} - DATE '1970-01-01'")
define("date_from_unix_date", "int -> date", "DATE '1970-01-01' + {0}")
define("unix_micros", "timestamp -> bigint", "epoch_us({0})")
define("unix_millis", "timestamp -> bigint", "floor(CAST(epoch_us({0}) AS DECIMAL(19, 0)) * 0.001)")
define("unix_seconds", "timestamp -> bigint", "floor(CAST(epoch_us({0}) AS DECIMAL(19, 0)) * 0.000001)")
define("timestamp_micros", "bigint -> timestamp", "make_timestamp({0})")
define("timestamp_millis", "bigint -> timestamp", "make_timestamp({0} * 1000)")


@function("timestamp_seconds", 1)
def _timestamp_seconds(call: Call) -> Value:
    return cast(call.get(0, "number"), TIMESTAMP, call.clock)


@function("current_timestamp now getdate current_date curdate localtimestamp", 0)
def _now(call: Call) -> Value:
    if call.clock.now is None:
        raise call.error("the result differs from run to run, which is not allowed here")
    dtype = {"current_date": DATE, "curdate": DATE, "localtimestamp": TIMESTAMP_NTZ}.get(call.name, TIMESTAMP)
    return cast(literal(call.clock.now), dtype, call.clock)


@function("date_part datepart", 2)
def _date_part(call: Call) -> Value:
    part = call.constant(0, "string").lower()
    if call.get(1).type in types.INTERVALS:
        raise call.error("intervals are not supported. Use timestampdiff")
    if part in _SECONDS:
        return fill("microsecond({0}) * 0.000001", types.bounded_decimal(8, 6), call.get(1, "local"))
    for names, template in _PARTS.items():
        if part in names.split():
            return fill(template, INT, call.get(1, "local"))
    raise call.error(
        f"{part!r} is not a part of a time. {suggest(part, [names.split()[0] for names in _PARTS]).rstrip('.')}"
    )


def _unit(call: Call, index: int) -> str:
    word = call.constant(index, "string").lower()
    unit = {**_TRUNC_ALIASES, "dayofyear": "day"}.get(word, word.removesuffix("s"))
    if unit not in MICROSECONDS_IN | MONTHS_IN:
        raise call.error(f"{word!r} is not a unit of time. {suggest(word, MICROSECONDS_IN | MONTHS_IN).rstrip('.')}")
    return str(unit)


@function("date_trunc", 2)
def _date_trunc(call: Call) -> Value:
    unit, instant = _unit(call, 0), call.get(1, "timestamp")
    local = call.clock.to_local(instant)
    if MICROSECONDS_IN.get(unit, DAY) < DAY:  # stays within a repeated hour
        return fill(f"{{0}} - ({{1}} - date_trunc('{unit}', {{1}}))", TIMESTAMP, instant, local)
    return call.clock.to_instant(typed(f"date_trunc('{unit}', {local})", TIMESTAMP_NTZ))


@function("trunc", 2)
def _trunc(call: Call) -> Value:
    if (unit := _unit(call, 1)) not in ("week", *MONTHS_IN):
        raise call.error("the unit must be week, month, quarter or year. Use date_trunc for others")
    return typed(f"date_trunc('{unit}', {call.get(0, 'date')})", DATE)


def _kind_of_time(call: Call, *indexes: int) -> str:
    return "local" if all(call.get(index).type == TIMESTAMP_NTZ for index in indexes) else "timestamp"


@function("date_add dateadd", 2, 3)
@function("timestampadd", 3)
def _add(call: Call) -> Value:
    if len(call) == 2:
        return fill("{0} + {1}", DATE, call.get(0, "date"), call.get(1, "int"))
    unit, count, time = _unit(call, 0), call.get(1, "bigint"), call.get(2, _kind_of_time(call, 2))
    if unit in MONTHS_IN:
        return add_interval(time, typed(f"{count} * {MONTHS_IN[unit]}", types.MONTHS), call.clock)
    if MICROSECONDS_IN[unit] < DAY:  # time that passes, whatever the clocks do
        return typed(f"{time} + to_microseconds({count} * {MICROSECONDS_IN[unit]})", time.type)
    return add_interval(time, typed(f"{count} * {MICROSECONDS_IN[unit]}", types.DURATION), call.clock)


@function("date_diff datediff", 2, 3)
@function("timestampdiff", 3)
def _difference(call: Call) -> Value:
    if len(call) == 2:
        return fill("{0} - {1}", INT, *call.all("date"))
    unit, ends = _unit(call, 0), call.all("local", start=1)
    if unit in MICROSECONDS_IN:  # whole units, where DuckDB would count the boundaries crossed
        return fill(f"(epoch_us({{1}}) - epoch_us({{0}})) // {MICROSECONDS_IN[unit]}", BIGINT, *ends)
    start, end = (
        f"((year({{{n}}}) * 12 + month({{{n}}})) * {32 * DAY}"
        f" + epoch_us({{{n}}}) - epoch_us(date_trunc('month', {{{n}}})))"
        for n in (0, 1)
    )
    return fill(f"({end} - {start}) // {32 * DAY * MONTHS_IN[unit]}", BIGINT, *ends)


@function("months_between", 2, 3)
def _months_between(call: Call) -> Value:
    months = "(year({0}) - year({1})) * 12 + month({0}) - month({1})"
    same_day = "day({0}) = day({1}) OR (day({0}) = day(last_day({0})) AND day({1}) = day(last_day({1})))"
    exact = f"{months} + if({same_day}, 0, ((day({{0}}) - day({{1}})) * 86400 + {{2}} - {{3}}) / {31 * 86400})"
    midnights = [cast(call.get(n, "date"), TIMESTAMP, call.clock) for n in (0, 1)]
    seconds = [
        typed(f"(epoch_us({call.get(n, 'timestamp')}) - epoch_us({midnights[n]})) // 1000000", BIGINT) for n in (0, 1)
    ]
    template = f"round({exact}, 8)" if call.constant(2, "boolean", True) else exact
    return fill(template, DOUBLE, call.get(0, "local"), call.get(1, "local"), *seconds)


@function("make_timestamp", 6)
def _make_timestamp(call: Call) -> Value:
    parts = [*(call.get(n, "int") for n in range(5)), call.get(5, "double")]
    return call.clock.to_instant(fill("make_timestamp({0}, {1}, {2}, {3}, {4}, {5})", TIMESTAMP_NTZ, *parts))


@function("from_utc_timestamp to_utc_timestamp", 2)
def _shift_zone(call: Call) -> Value:
    time, zone, is_from = call.get(0, "timestamp"), call.get(1, "string"), call.name == "from_utc_timestamp"
    if zone.constant is None:
        return Value((local_in if is_from else instant_in)(zone, time).sql, TIMESTAMP)
    clock = Clock(zone_named(zone.constant))
    return Value((clock.to_local if is_from else clock.to_instant)(time).sql, TIMESTAMP)


@function("convert_timezone", 2, 3)
def _convert_timezone(call: Call) -> Value:
    *source, target = (Clock(zone_named(call.constant(n, "string"))) for n in range(len(call) - 1))
    local = cast(
        call.get(len(call) - 1), TIMESTAMP_NTZ, Clock(UTC) if call.get(len(call) - 1).type == STRING else call.clock
    )
    return target.to_local((source or [call.clock])[0].to_instant(local))


def _read(call: Call, dtype: object, default: str | None = None) -> Value:
    value, is_safe = call.get(0), call.name.startswith("try_")
    if value.type in types.TIMES or not (len(call) > 1 or default):
        return cast(value, dtype, call.clock, safe=is_safe)
    pattern, text = call.constant(1, "string", default), call.get(0, "string")

    def read(bound: Value) -> Value:
        time = read_time(bound, pattern, TIMESTAMP_NTZ if dtype == TIMESTAMP_NTZ else TIMESTAMP, call.clock)
        return cast(time, dtype, call.clock)

    return read(text) if is_safe else or_fail(text, read, dtype, "try_to_timestamp")


@function("to_date try_to_date to_timestamp try_to_timestamp to_timestamp_ltz to_timestamp_ntz", 1, 2)
def _to_time(call: Call) -> Value:
    return _read(
        call, DATE if call.name.endswith("date") else TIMESTAMP_NTZ if call.name.endswith("ntz") else TIMESTAMP
    )


@function("unix_timestamp", 0, 2)
@function("to_unix_timestamp", 1, 2)
def _unix_timestamp(call: Call) -> Value:
    return typed(
        f"epoch_us({_read(call, TIMESTAMP, _DEFAULT_PATTERN) if len(call) else _now(call)}) // 1000000", BIGINT
    )


@function("date_format", 2)
def _date_format(call: Call) -> Value:
    return write_time(call.get(0, _kind_of_time(call, 0)), call.constant(1, "string"), call.clock)


@function("from_unixtime", 1, 2)
def _from_unixtime(call: Call) -> Value:
    return write_time(
        cast(call.get(0, "bigint"), TIMESTAMP, call.clock), call.constant(1, "string", _DEFAULT_PATTERN), call.clock
    )
