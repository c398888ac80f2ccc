"""Distributions as record batches, so that they can wait in a file until a task needs them."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from limno.lake.source import Location
from limno.profiling.scratch import read_batches, write_batches
from limno.stats.arrays import renumber
from limno.stats.distributions import Distributions
from limno.stats.observations import Encoding

_INTEGERS = pa.large_list(pa.int64())
SCHEMA = pa.schema(
    {
        "is_float": pa.bool_(), "labels": pa.large_list(pa.large_binary()), "sizes": _INTEGERS, "keys": _INTEGERS,
        "upto": _INTEGERS, "unlisted": _INTEGERS, "is_thinned": pa.large_list(pa.bool_()),
    }
)  # fmt: skip


class Shelved(NamedTuple):
    file: Location
    batch: int = 0


def shelve(distributions: Distributions, folder: Location) -> Shelved:
    return Shelved(write_batches(folder, [as_batch(distributions)]))


def as_batch(kept: Distributions | Shelved) -> pa.RecordBatch:
    """One row, which is the same for the same data however it was laid out."""
    if isinstance(kept, Shelved):
        return read_batches(kept.file, [kept.batch])[0]
    keys, upto = kept.entries()
    labels = kept.encoding.labels
    if labels is not None:
        used, places = renumber(keys, len(labels))
        keys, labels = places.astype(np.int64), labels.take(used)
    arrays = (labels, kept.sizes, keys, upto, kept.unlisted, kept.is_thinned)
    lists = [
        pa.nulls(1, field.type)
        if values is None
        else pa.LargeListArray.from_arrays([0, len(values)], pa.array(values, field.type.value_type))
        for values, field in zip(arrays, list(SCHEMA)[1:], strict=True)
    ]
    return pa.record_batch([pa.array([kept.encoding.is_float]), *lists], schema=SCHEMA)


def fetch(kept: Distributions | Shelved) -> Distributions:
    if isinstance(kept, Distributions):
        return kept
    is_float, labels, *lists = (column[0] for column in as_batch(kept).columns)
    sizes, keys, upto, unlisted, is_thinned = (np.asarray(own.values) for own in lists)
    return Distributions.from_entries(
        Encoding(is_float.as_py(), labels.values), sizes, keys, upto, unlisted.copy(), is_thinned
    )
