"""Classes by name, so that a label and a prediction match whatever their types, and scores by class."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from limno.stats.arrays import offsets_of, ratio
from limno.stats.columns import Kind, kind_of
from limno.stats.kernels import Flags, Floats, Ints

ALIASES = {"1": "true", "true": "1", "0": "false", "false": "0"}


def class_names(values: pa.ChunkedArray, beside: pa.DataType | None) -> pa.DictionaryArray:
    """Name each value: `1` for any whole number, and `true`, or `1` beside numbers, for a Boolean. NaN is missing."""
    kind = kind_of(values.type)
    if kind is Kind.FLOAT:
        values = pc.if_else(pc.is_nan(values), None, values)
    if kind is Kind.BOOLEAN and beside is not None and kind_of(beside) in Kind.NUMBER:
        values = values.cast(pa.int8())
    encoded = values.dictionary_encode().combine_chunks()
    names = encoded.dictionary.cast(pa.string())
    if kind in Kind.FLOAT | Kind.DECIMAL:
        exact = encoded.dictionary.to_pylist()
        spellings = zip(exact, names.to_pylist(), strict=True)
        names = pa.array([str(int(value)) if value % 1 == 0 else _trim(text) for value, text in spellings], pa.string())
    return pa.DictionaryArray.from_arrays(encoded.indices, names, safe=False)


def _trim(number: str) -> str:
    """The decimal 0.50 is the float 0.5."""
    return number.rstrip("0") if "." in number and "e" not in number.lower() else number


def places_of(names: pa.DictionaryArray, classes: Sequence[str]) -> Ints:
    """Return each name's place among the classes, or their number where it has none."""
    places = {ALIASES[name]: place for place, name in enumerate(classes) if name in ALIASES}
    places |= {name: place for place, name in enumerate(classes)}
    by_name = np.array([*(places.get(name, len(classes)) for name in names.dictionary.to_pylist()), len(classes)])
    return np.asarray(by_name[names.indices.fill_null(-1).to_numpy()])


def by_class(classes: pa.Array, values: Floats, is_listed: Flags) -> pa.Array:
    """Return a map for each group, from a matrix of groups × classes."""
    offsets, listed = offsets_of(is_listed.sum(axis=1)).astype(np.int32), values[is_listed]
    return pa.MapArray.from_arrays(
        offsets, classes.take(np.nonzero(is_listed)[1]), pa.array(listed, mask=np.isnan(listed))
    )


def averaged_scores(classes: pa.Array, scores: Floats, occurs: Flags, support: Floats) -> pa.Array:
    """Return the score of each class that occurs in a group, their mean, and their mean weighted by support."""
    # Added up in class order, so that classes of other groups do not change the last digit.
    groups = np.nonzero(occurs)[0]
    macro, weighted = (np.bincount(groups, terms[occurs], len(scores)) for terms in (scores, scores * support))
    fields = [by_class(classes, scores, occurs), ratio(macro, occurs.sum(axis=1)), ratio(weighted, support.sum(axis=1))]
    return pa.StructArray.from_arrays(fields, ["one_vs_all", "macro", "weighted"], mask=pa.array(~occurs.any(axis=1)))


def pair_averages(weighted: Floats, macro: Floats) -> pa.Array:
    averages = pa.StructArray.from_arrays([np.nan_to_num(weighted), np.nan_to_num(macro)], ["weighted", "macro"])
    return pa.StructArray.from_arrays([averages], ["one_vs_one"], mask=pa.array(np.isnan(macro)))
