"""Count a fragment's rows by event day and segment: the only data that a scan reads."""

from collections.abc import Sequence
from datetime import UTC, date, datetime, time, tzinfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from limno.errors import InvalidInput, LimitExceeded, suggest
from limno.forecast.calendar import DAY
from limno.health.clock import on_wall_clock
from limno.lake.arrays import from_numpy, to_numpy
from limno.lake.source import Fragment, Source
from limno.lake.times import parse_times
from limno.spec.health import MAX_SEGMENTS, HealthOptions

Counts = dict[tuple[str, int | None], tuple[int, float]]  # (segment, event day) to (rows, newest event)

_BUCKET = 900  # seconds; every zone's days begin at a multiple of it
_FIRST, _LAST = -2e9, 7e9  # 1906 and 2191: times beyond them are placeholders
_RESTAMPED = ("update", "modif", "change", "load", "ingest", "process")  # words for times that rewrites move


def resolve_columns(options: HealthOptions, schema: pa.Schema, table: str) -> HealthOptions:
    """Return the options with their columns checked, and spelt as the table spells them."""

    def find(name: str, field: str) -> pa.Field:
        for column in sorted(schema, key=lambda column: column.name != name):
            if column.name.casefold() == name.casefold():
                return column
        raise InvalidInput(f"{table} has no column {name!r}. {suggest(name, schema.names, 'Columns')}", field)

    event = find(options.time, "time") if options.time else None
    if event is not None and not (pa.types.is_temporal(event.type) or event.type == pa.string()):
        raise InvalidInput(f"{event.name!r} holds no times. Choose a date, a timestamp or ISO text.", "time")
    segments = [find(name, "segments") for name in options.segments]
    for column in segments:
        if pa.types.is_nested(column.type) or column.type == pa.binary():
            raise InvalidInput(f"{column.name!r} cannot name segments. Choose a column of plain values.", "segments")
    names = tuple(dict.fromkeys(column.name for column in segments))
    return options.model_copy(update={"time": event and event.name, "segments": names})


def choose_time_column(source: Source, last_commit: float) -> str | None:
    """Pick the column whose times span a week or more and come closest to the last commit without passing it."""
    ranks = {}
    for field in source.schema:
        if pa.types.is_temporal(field.type):
            spans = [span for fragment in source.fragments if (span := _span(fragment, field.name))]
            low, high = min((low for low, _ in spans), default=0), max((high for _, high in spans), default=0)
            if high - low >= 7 * DAY and high <= last_commit + 2 * DAY:
                is_restamped = any(word in field.name.lower() for word in _RESTAMPED)
                weeks_old = max(0, last_commit - high) // (7 * DAY)
                ranks[field.name] = weeks_old, is_restamped, not pa.types.is_date(field.type)
    return min(ranks, key=ranks.__getitem__, default=None)


def _span(fragment: Fragment, column: str) -> tuple[float, float] | None:
    if (bounds := fragment.bounds(column)) is None:
        events = [newest for _, newest in count(fragment, column, (), UTC).values() if not np.isnan(newest)]
        return (min(events), max(events)) if events else None
    return _seconds(bounds.low), _seconds(bounds.high)


def _seconds(value: date) -> float:
    moment = value if isinstance(value, datetime) else datetime.combine(value, time())
    return moment.replace(tzinfo=UTC).timestamp()


def count(fragment: Fragment, time_column: str | None, segments: Sequence[str], zone: tzinfo) -> Counts:
    """The whole table is the segment with no name. Rows without a usable time have the day None."""
    table = fragment.read(list(dict.fromkeys([*segments, *([time_column] if time_column else [])]))).combine_chunks()
    days: list[int | None]
    day_of, days, newest = np.zeros(fragment.rows, np.int64), [None], np.array([np.nan])
    if time_column:
        day_of, days, newest = _event_days(table[time_column].chunk(0), time_column, zone)
    counts: Counts = {}
    for column in (None, *segments):
        labels, codes = [""], np.zeros(fragment.rows, np.int64)
        if column is not None:
            coded = pc.dictionary_encode(table[column].chunk(0), null_encoding="encode")
            if len(coded.dictionary) > MAX_SEGMENTS:
                raise too_many_segments()
            labels = [
                f"{column}={'null' if text is None else text[:200]}"
                for text in coded.dictionary.cast(pa.string()).to_pylist()
            ]
            codes = to_numpy(coded.indices)
        cells = np.bincount(codes * len(days) + day_of)
        for cell in cells.nonzero()[0]:
            label, day = divmod(int(cell), len(days))
            key = labels[label], days[day]
            counts[key] = counts.get(key, (0, 0))[0] + int(cells[cell]), float(newest[day])
    return counts


def too_many_segments() -> LimitExceeded:
    return LimitExceeded(f"There are more than {MAX_SEGMENTS} segments. Choose columns with fewer values.", "segments")


def _event_days(values: pa.Array, name: str, zone: tzinfo) -> tuple[np.ndarray, list[int | None], np.ndarray]:
    """Return each row's index into the days, the days, and the newest event of each on the local clock."""
    if values.type == pa.string():
        values, texts = parse_times(values, zone=zone), values
        if values.null_count == len(values) > texts.null_count:
            raise InvalidInput(f"{name!r} holds no dates or times that are written like 2025-03-10.", "time")
    is_date = pa.types.is_date(values.type)
    seconds = to_numpy(values.view(pa.int32())) * DAY if is_date else to_numpy(values.view(pa.int64())) // 1_000_000
    is_usable = to_numpy(values.is_valid(), np.bool_) & (seconds > _FIRST) & (seconds < _LAST)
    coded = pc.dictionary_encode(from_numpy(np.where(is_usable, seconds // _BUCKET, int(_LAST))))
    bucket_of = to_numpy(coded.indices)
    newest = np.full(len(coded.dictionary), -np.inf)
    np.maximum.at(newest, bucket_of, np.where(is_usable, seconds, _LAST))
    order = np.argsort(newest)
    is_dated = newest < _LAST
    if not is_date and values.type.tz:
        newest[order] = on_wall_clock(newest[order], zone)
    newest[~is_dated] = np.nan
    days, day_of = np.unique(newest // DAY, return_inverse=True)
    latest = np.full(len(days), np.nan)
    np.fmax.at(latest, day_of, newest)
    return day_of[bucket_of], [None if np.isnan(day) else int(day) for day in days], latest
