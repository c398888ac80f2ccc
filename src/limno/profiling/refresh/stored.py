"""The large parts of a checkpoint, each a folder of Arrow files: the census and ledger, and kept distributions."""

import hashlib
import uuid
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from limno.lake.types import arrow_type, spark_name
from limno.profiling.batch import Profiled
from limno.profiling.census import ENTRY
from limno.profiling.groups import Groups
from limno.profiling.recipe import Recipe
from limno.profiling.refresh.checkpoint import PREFIX, sync
from limno.profiling.refresh.retention import LEDGER
from limno.profiling.rows import Summary
from limno.profiling.tables import Part, assemble
from limno.spec.profile import TABLE_ROW
from limno.stats.arrays import offsets_of, renumber
from limno.stats.columns import WHOLE_TABLE, Column, kind_of
from limno.stats.distributions import Distributions
from limno.stats.estimation import Calibration, Curve
from limno.stats.observations import Encoding

_INTEGERS = pa.large_list(pa.int64())
_COLUMN = pa.schema(
    {
        "name": pa.string(), "type": pa.string(), "is_thinned": pa.large_list(pa.bool_()), "is_float": pa.bool_(),
        "labels": pa.large_list(pa.large_binary()), "sizes": _INTEGERS, "keys": _INTEGERS, "upto": _INTEGERS,
    }
)  # fmt: skip

_CURVE = pa.schema({"model": pa.string(), "class": pa.string(), **dict.fromkeys(Curve._fields, pa.list_(pa.float64()))})


def save(parts: Mapping[str, pa.Table], state_folder: Path) -> str:
    folder = state_folder / f"{PREFIX}{uuid.uuid4().hex}"
    folder.mkdir(parents=True)
    for name, table in parts.items():
        with pa.ipc.new_file(str(folder / f"{name}.arrow"), table.schema) as writer:
            writer.write_table(table)
        sync(folder / f"{name}.arrow")
    return folder.name


def _load(folder: Path, name: str) -> pa.Table:
    with pa.memory_map(str(folder / f"{name}.arrow")) as file:
        return pa.ipc.open_file(file).read_all()


class Windows(NamedTuple):
    fragments: list[str]  # what the census's fragment numbers stand for
    census: np.ndarray
    ledgers: dict[str, np.ndarray]  # by granularity

    def parts(self) -> dict[str, pa.Table]:
        ledger = _table_of(np.concatenate([np.empty(0, LEDGER), *self.ledgers.values()]))
        names = pa.array([name for name, own in self.ledgers.items() for _ in range(len(own))], pa.string())
        return {
            "fragments": pa.table({"identity": pa.array(self.fragments, pa.string())}),
            "census": _table_of(self.census),
            "ledger": ledger.append_column("granularity", names),
        }

    @classmethod
    def load(cls, folder: Path) -> "Windows":
        ledger = _load(folder, "ledger")
        records, names = _records_of(ledger, LEDGER), ledger["granularity"].to_numpy()
        ledgers = {name: records[names == name] for name in set(names)}
        return cls(
            _load(folder, "fragments")["identity"].to_pylist(), _records_of(_load(folder, "census"), ENTRY), ledgers
        )


def _table_of(records: np.ndarray) -> pa.Table:
    return pa.table({name: np.ascontiguousarray(records[name]) for name in records.dtype.names or ()})


def _records_of(table: pa.Table, dtype: np.dtype) -> np.ndarray:
    records = np.empty(len(table), dtype)
    for name in dtype.names or ():
        records[name] = table[name].to_numpy()
    return records


def summary_parts(summary: Summary, recipe: Recipe) -> dict[str, pa.Table]:
    groups, columns = summary.groups, [summary.columns[name] for name in sorted(summary.columns)]
    metrics = pa.schema(
        [field for field in recipe.profile_schema if any(field.name in column.values for column in columns)]
    )
    keys = {
        "window": groups.windows,
        "slice_key": groups.slice_keys,
        "slice_value": groups.slice_values,
        "model": groups.models,
    }
    return {
        "groups": pa.table(keys),
        "metrics": assemble([Part(len(groups), column.values) for column in columns], metrics),
        "columns": pa.concat_tables(map(_column_row, columns)),
        "calibration": _calibration_rows(summary.columns[TABLE_ROW].calibration),
    }


def _calibration_rows(calibration: Calibration | None) -> pa.Table:
    rows = [
        {"model": model, "class": name, **curve._asdict()}
        for model, curves in (calibration.curves.items() if calibration else ())
        for name, curve in zip(calibration.classes if calibration else (), curves, strict=True)
    ]
    return pa.Table.from_pylist(sorted(rows, key=lambda row: repr(row["model"])), _CURVE)


def _load_calibration(folder: Path) -> Calibration | None:
    rows, curves = _load(folder, "calibration").to_pylist(), dict[str | None, list[Curve]]()
    for row in rows:
        curves.setdefault(row["model"], []).append(Curve(*(np.array(row[name]) for name in Curve._fields)))
    return Calibration(list(dict.fromkeys(row["class"] for row in rows)), curves) if rows else None


def digest_of(parts: Mapping[str, pa.Table]) -> str:
    """The same for the same data, whenever it was profiled and however its files are laid out."""
    digest = hashlib.sha256(
        repr(
            (
                parts["groups"].drop_columns("window").to_pydict(),
                parts["metrics"].to_pydict(),
                parts["calibration"].to_pydict(),
            )
        ).encode()
    )
    for row in parts["columns"].to_batches():
        digest.update(repr(row.select(["name", "type"]).to_pylist()).encode())
        for name in ("labels", "keys", "upto"):
            for buffer in filter(None, row[name].values.buffers()[1:]):
                digest.update(buffer)
    return digest.hexdigest()


def _column_row(profiled: Profiled) -> pa.Table:
    row: dict[str, object] = {"name": profiled.column.name, "is_thinned": profiled.is_thinned}
    row["type"] = None if profiled.column == WHOLE_TABLE else spark_name(profiled.column.type)
    if distributions := profiled.distributions:
        slots = np.repeat(distributions.starts - offsets_of(distributions.distinct)[:-1], distributions.distinct)
        slots += np.arange(len(slots))
        keys, labels = distributions.keys.take(slots), distributions.encoding.labels
        if labels is not None:
            used, places = renumber(keys, len(labels))
            keys, labels = places.astype(np.int64), labels.take(used)
        row |= {"is_float": distributions.encoding.is_float, "labels": labels, "sizes": distributions.distinct}
        row |= {"keys": keys, "upto": distributions.upto.take(slots)}
    return pa.table([_single(row.get(field.name), field.type) for field in _COLUMN], schema=_COLUMN)


def _single(value: object, data_type: pa.DataType) -> pa.Array:
    if not isinstance(value, np.ndarray | pa.Array):
        return pa.array([value], data_type)
    return pa.LargeListArray.from_arrays([0, len(value)], pa.array(value, data_type.value_type))


def load_summary(folder: Path, recipe: Recipe) -> Summary:
    keys = [column.combine_chunks() for column in _load(folder, "groups").columns]
    groups = Groups(keys[0], keys[1], keys[2], keys[3], np.zeros(len(keys[0]), np.bool_))
    stored = _load(folder, "metrics")
    # A custom metric may have been removed or retyped since.
    metrics = {
        field.name: stored[field.name].combine_chunks()
        for field in stored.schema
        if field in list(recipe.profile_schema)
    }
    columns = {}
    for index, batch in enumerate(_load(folder, "columns").to_batches()):
        row = {name: batch[name][0] for name in _COLUMN.names}
        name, type_name, column = row["name"].as_py(), row["type"].as_py(), WHOLE_TABLE
        if type_name:
            column = Column(name, (name,), arrow_type(type_name), kind_of(arrow_type(type_name)))
        distributions = None
        if row["sizes"].is_valid:
            encoding = Encoding(row["is_float"].as_py(), row["labels"].values)
            distributions = Distributions.from_entries(
                encoding, *(row[part].values.to_numpy() for part in ("sizes", "keys", "upto"))
            )
        values = {metric: array.slice(index * len(groups), len(groups)) for metric, array in metrics.items()}
        is_thinned = np.array(row["is_thinned"].as_py()) if row["is_thinned"].is_valid else None
        columns[name.casefold()] = Profiled(
            column, values, distributions, is_thinned, None if type_name else _load_calibration(folder)
        )
    return Summary(groups, columns)
