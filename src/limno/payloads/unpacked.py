"""A batch of requests as one row for each prediction, and the requests that could not be unpacked, with reasons."""

from collections.abc import Mapping
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from limno.lake.types import TIMESTAMP, spark_name
from limno.payloads.columns import convert, type_of
from limno.payloads.generations import CLIENT_ID, MODEL_ID, TIME
from limno.payloads.ledger import REQUEST_ID
from limno.payloads.shapes import Malformed, Record, records_of

MAX_COLUMNS = 1000
MAX_NAME = 255
MAX_CELLS = 20_000_000  # rows times columns at once, nulls included; a full request holds under half as many values

_OF_REQUEST = {TIME: TIMESTAMP, MODEL_ID: pa.string(), REQUEST_ID: pa.string(), CLIENT_ID: pa.string()}
_OF_ROW = {"__db_date": pa.date32(), "__db_example_id": pa.string(), "__db_position": pa.int32()}
UNPACKED = pa.schema(_OF_REQUEST | _OF_ROW)  # the inputs and predictions follow
MALFORMED = pa.schema(_OF_REQUEST | dict.fromkeys(("reason", "request", "response"), pa.string()))
BOOKKEEPING = (REQUEST_ID, CLIENT_ID, *_OF_ROW)  # not worth monitoring


class TooManyCells(Exception):
    """The requests must be unpacked a few at a time."""


def unpack(
    requests: pa.Table, schema: pa.Schema, types: Mapping[str, pa.DataType], prediction: str
) -> tuple[pa.Table, pa.Table]:
    """Return rows with every column of `schema` and any new ones, and the malformed requests.

    `types` are those that columns must have, by name in lower case. Others are inferred.
    """
    names, reasons = _Names(schema), {}
    records: list[Record] = []
    owners: list[int] = []  # each record's request
    positions: list[int] = []
    has_time = requests[TIME].is_valid().to_pylist()
    texts = zip(requests["request"].to_pylist(), requests["response"].to_pylist(), strict=True)
    for index, (request, response) in enumerate(texts):
        try:
            if not has_time[index]:
                raise Malformed("The request has no time.")
            found = names.respell(records_of(request, response, prediction))
            if (len(records) + len(found)) * len(names.columns) > MAX_CELLS:
                if requests.num_rows > 1:
                    raise TooManyCells
                raise Malformed(f"Its rows times the table's columns come to over {MAX_CELLS:,}.")
        except Malformed as error:
            reasons[index] = str(error)
        else:
            records += found
            owners += [index] * len(found)
            positions += range(len(found))

    columns = _bookkeeping(requests.select(list(_OF_REQUEST)).take(pa.array(owners, pa.int64())), positions)
    for name in names.columns.values():
        values = [record.get(name) for record in records]
        known, declared = schema.field(name).type if name in schema.names else None, types.get(name.lower())
        dtype = declared if declared and known in (None, declared) else type_of(values, known)
        if dtype:
            columns[name], misfits = convert(values, dtype)
            reasons |= {owners[row]: _misfit(name, values[row], dtype) for row in misfits}

    rows = pa.table(columns).filter(pa.array([owner not in reasons for owner in owners], pa.bool_()))
    kept = [name for name in columns if name in schema.names or rows[name].null_count < rows.num_rows]
    malformed = requests.take(pa.array(list(reasons), pa.int64()))
    malformed = malformed.append_column("reason", pa.array(list(reasons.values()), pa.string()))
    return rows.select(kept), malformed.select(MALFORMED.names)


def _bookkeeping(requests: pa.Table, positions: list[int]) -> dict[str, Any]:
    numbers = pa.array(positions, pa.int32())
    example_ids = pc.binary_join_element_wise(requests[REQUEST_ID], numbers.cast(pa.string()), "-")
    of_row = (requests[TIME].cast(pa.timestamp("us")).cast(pa.date32()), example_ids, numbers)
    return dict(zip(UNPACKED.names, (*requests.columns, *of_row), strict=True))


def _misfit(name: str, value: Any, dtype: pa.DataType) -> str:
    return f"{name} is {repr(value)[:100]}, which does not fit its type, {spark_name(dtype)}."


class _Names:
    """Delta ignores the case of column names, so each keeps the spelling that came first."""

    def __init__(self, schema: pa.Schema) -> None:
        self.columns = {name.lower(): name for name in schema.names if name not in UNPACKED.names}
        self._settled = set(self.columns.values())

    def respell(self, records: list[Record]) -> list[Record]:
        if all(record.keys() <= self._settled for record in records):
            return records
        new: dict[str, str] = {}
        respelt = [{self._column(name, new): value for name, value in record.items()} for record in records]
        if list(map(len, respelt)) != list(map(len, records)):
            raise Malformed("Two of its columns differ only in case.")
        if len(self.columns) + len(new) > MAX_COLUMNS:
            raise Malformed(f"Its columns would take the table past {MAX_COLUMNS:,}.")
        self.columns |= new
        self._settled.update(new.values())
        return respelt

    def _column(self, name: str, new: dict[str, str]) -> str:
        if not 0 < len(name) <= MAX_NAME or not name.isprintable():
            raise Malformed(f"{name[:100]!r} cannot name a column: that takes 1 to {MAX_NAME} printable characters.")
        if name.lower() in UNPACKED.names:
            name = f"input_{name}"
        return self.columns.get(name.lower()) or new.setdefault(name.lower(), name)
