"""The few columns of a metric table that judging needs, as arrays."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from limno.lake.source import Fragment, Source
from limno.profiling.clock import NO_TIME, instant_of

Since = Mapping[str | None, int]  # the earliest window start that is wanted, by granularity; snapshots have none
_READERS = 4


class Rows:
    """Rows are known by their number, and number -1 stands for a row that is not there."""

    def __init__(self, table: Source, columns: Sequence[str], since: Since) -> None:
        names = [name for name in dict.fromkeys(columns) if name in table.schema.names]
        files = [file for file in table.fragments if _may_hold(file, since)]
        with ThreadPoolExecutor(min(_READERS, pa.cpu_count())) as pool:
            parts = list(pool.map(lambda file: _encoded(file.read(names, dictionaries=True)), files))
        self.table = pa.concat_tables(parts or [_encoded(table.schema.empty_table().select(names))])
        self._texts: dict[str, tuple[np.ndarray, list[str | None]]] = {}
        self._numbers: dict[str, np.ndarray] = {}
        self._groups: tuple[np.ndarray, list[tuple[Any, ...]]] | None = None

    def numbers(self, path: str) -> np.ndarray:
        """Return a column, or a struct's field as `column:field`, with NaN for null and for row -1."""
        if path not in self._numbers:
            name, *fields = [path] if path in self.table.column_names else path.split(":")
            column = pc.struct_field(self.table[name], fields) if fields else self.table[name]
            self._numbers[path] = np.append(column.cast(pa.float64(), safe=False).to_numpy(), np.nan)
        return self._numbers[path]

    def texts(self, name: str) -> tuple[np.ndarray, list[str | None]]:
        """Return each row's code, and the text of each code. The last is null."""
        if name not in self._texts:
            column = self.table[name].combine_chunks()
            texts = [*column.dictionary.to_pylist(), None]
            self._texts[name] = column.indices.fill_null(len(texts) - 1).to_numpy(), texts
        return self._texts[name]

    def equal(self, name: str, text: str | None) -> np.ndarray:
        codes, texts = self.texts(name)
        return np.asarray(np.array([each == text for each in texts])[codes])

    def groups(self, model_column: str) -> tuple[np.ndarray, list[tuple[Any, ...]]]:
        """Return each row's code, and the slice key, slice value and model id of each code."""
        if self._groups is None:
            codes, texts = zip(*map(self.texts, ("slice_key", "slice_value", model_column)), strict=True)
            shape = [len(each) for each in texts]
            joint = pa.array(np.ravel_multi_index(codes, shape)).dictionary_encode()
            parts = np.unravel_index(joint.dictionary.to_numpy(), shape)
            named = ([own[code] for code in part.tolist()] for own, part in zip(texts, parts, strict=True))
            self._groups = joint.indices.to_numpy(), list(zip(*named, strict=True))
        return self._groups

    @cached_property
    def starts(self) -> np.ndarray:
        """NO_TIME for the baseline."""
        return self.edges("start")

    def edges(self, edge: str) -> np.ndarray:
        return np.asarray(pc.struct_field(self.table["window"], edge).cast(pa.int64()).fill_null(NO_TIME).to_numpy())


def _encoded(rows: pa.Table) -> pa.Table:
    columns = [column.dictionary_encode() if column.type == pa.string() else column for column in rows.columns]
    return pa.table(columns, rows.column_names)


def _may_hold(file: Fragment, since: Since) -> bool:
    starts, names = file.bounds(("window", "start")), file.bounds("granularity")
    if starts is None or (names is not None and names.nulls != 0):  # it may hold the baseline
        return True
    if names is None:
        return starts.nulls != 0 or instant_of(starts.high) >= min(since.values())
    return any(
        name is not None and names.low <= name <= names.high and instant_of(starts.high) >= start
        for name, start in since.items()
    )
