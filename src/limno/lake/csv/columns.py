"""What one column of text holds, judged by all of its values."""

from dataclasses import dataclass, field
from functools import reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from limno.lake.csv.declared import Declared
from limno.lake.csv.spellings import OddValue, Spelling, cast_all, number_spellings, plain_numbers, time_spellings
from limno.lake.csv_options import CsvOptions
from limno.lake.times import parse_iso

NULL_WORDS = ["NA", "N/A", "n/a", "#N/A", "NULL", "null", "Null", "None", "\\N", "<NA>", "NaT"]
_NULL_SIGNS = ["", "-", "–", "—", "?", "."]  # these are only null among numbers, times or Booleans
_MAY_HAVE_A_TYPE = r"(?i)^\W*(\d|nan\b|inf|true|false|[a-z]{3,9}\W+([a-z]{3,9}\W+)?\d\d?\D.*\d\d)"
_SAMPLE_SIZE = 500
_MAX_ODD_SHARE = 0.1  # with more values than this that fit no type, a column is taken for text


@dataclass
class Column:
    # The values by the convention that reads them all, or by "" where none matters. Several are an ambiguity.
    readings: dict[str, pa.ChunkedArray]
    null_words: set[str] = field(default_factory=set)  # those that stand for null in it


def read_column(name: str, text: pa.ChunkedArray, options: CsvOptions) -> Column:
    declared = Declared.parse(options.column_types.get(name), options.time_formats.get(name))
    if (declared and declared.dtype == pa.string()) or (not declared and text.null_count == len(text)):
        return Column({"": text})
    if not declared and (column := _read_quickly(text, options)):
        return column
    cleaned = pc.utf8_trim_whitespace(text)
    is_null = pc.is_in(cleaned, pa.array(NULL_WORDS + _NULL_SIGNS))
    null_words = set(cleaned.filter(is_null).unique().to_pylist()) & set(NULL_WORDS)
    if pc.any(is_null).as_py():
        cleaned = pc.if_else(is_null, None, cleaned)
    if declared:
        return Column(declared.read(cleaned, options), null_words)
    if cleaned.null_count == len(cleaned):
        return Column({"": text})
    readings = column.readings if (column := _read_quickly(cleaned, options)) else _read_any_spelling(cleaned, options)
    if not readings or any(values.type == pa.string() for values in readings.values()):
        return Column({"": text})
    return Column(readings, null_words)


def _read_quickly(text: pa.ChunkedArray, options: CsvOptions) -> Column | None:
    """Settle the usual cases: numbers and times as programs write them, and text that is plainly text."""
    sample = _sample(text)
    has_a_type = pc.or_(
        pc.match_substring_regex(sample, _MAY_HAVE_A_TYPE),
        pc.is_in(pc.utf8_trim_whitespace(sample), pa.array(NULL_WORDS + _NULL_SIGNS)),
    )
    if pc.mean(has_a_type).as_py() < 0.5 or _has_codes(text):
        return Column({"": text})
    if (numbers := plain_numbers(text)) is not None:
        if not pa.types.is_floating(numbers.type):
            return Column({"": numbers})
        could_be_thousands = pc.all(pc.match_substring_regex(sample, r"^[^.]*$|^[+-]?[1-9]\d?\d?\.\d\d\d$")).as_py()
        if options.decimal == "." or (options.decimal is None and not could_be_thousands):
            return Column({".": numbers})
    values = parse_iso(text)
    if values is None and (values := cast_all(text, pa.bool_())) is None:
        return None
    return Column({"": values})


def _sample(text: pa.ChunkedArray) -> pa.ChunkedArray:
    """Return values from all over a column that is not all null."""
    step = max(len(text) // _SAMPLE_SIZE, 1)
    sample = pa.chunked_array([chunk.take(np.arange(0, len(chunk), step)) for chunk in text.chunks]).drop_null()
    return sample.combine_chunks() if len(sample) >= min(len(text), 50) else text.drop_null().slice(0, _SAMPLE_SIZE)


def _has_codes(text: pa.ChunkedArray) -> bool:
    """Say whether some values, such as 007, 0x1F or +4420794600, would lose something as numbers."""
    starts_oddly = pc.or_(pc.and_(pc.greater_equal(text, "00"), pc.less(text, "1")), pc.starts_with(text, "+"))
    return bool(pc.any(pc.match_substring_regex(text.filter(starts_oddly), r"^(0\d+|0[xX]\w+|\+\d{8,})$")).as_py())


def _read_any_spelling(text: pa.ChunkedArray, options: CsvOptions) -> dict[str, pa.ChunkedArray]:
    """Return the readings of all the values, or none for text. Raise OddValue if nearly all have one."""
    sample = pa.chunked_array(_sample(text))
    booleans = Spelling("boolean", "", _read_booleans)
    for spellings in (number_spellings(None), [booleans], time_spellings(options.zone)):
        trials = [(spelling, spelling.read(sample).is_valid()) for spelling in spellings]
        if pc.mean(reduce(pc.or_, (is_read for _, is_read in trials))).as_py() <= 0.5:
            continue
        likely = [spelling for spelling, is_read in trials if pc.all(is_read).as_py()]
        likely = likely or [spelling for spelling, is_read in trials if pc.any(is_read).as_py()]
        tried = [(spelling, spelling.read(text)) for spelling in likely]
        allowed = [
            (spelling, values)
            for spelling, values in tried
            if spelling.kind != "number" or options.decimal in (None, spelling.convention)
        ]
        if readings := {each.convention: values for each, values in allowed if values.null_count == text.null_count}:
            return readings
        odd = text.filter(pc.invert(reduce(pc.or_, (values.is_valid() for _, values in tried)))).drop_null()
        if len(odd) > _MAX_ODD_SHARE * (len(text) - text.null_count) and len(odd.unique()) > 1:
            return {}
        best = min((values for _, values in allowed), key=lambda values: values.null_count, default=None)
        wanted = {"number": "double", "boolean": "boolean", "time": "timestamp"}[spellings[0].kind]
        raise OddValue(text, best, wanted)
    return {}


def _read_booleans(text: pa.ChunkedArray) -> pa.ChunkedArray:
    words = pa.array(["false", "true"])
    return pc.index_in(pc.ascii_lower(text), words).cast(pa.bool_())
