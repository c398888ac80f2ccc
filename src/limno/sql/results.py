"""A query's result as a source, in files that any process on this machine can read."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import pyarrow as pa

from limno.lake.conform import conform_column, spark_schema
from limno.lake.opening import open_source
from limno.lake.source import Source
from limno.lake.storage import locate
from limno.lake.writing import write_file

_FILE_BYTES = 64 * 2**20  # in memory


def store(name: str, schema: pa.Schema, pieces: Iterable[pa.Table], folder: Path) -> Source:
    stored, location = spark_schema(schema, name), locate(folder)

    def conformed(table: pa.Table) -> pa.Table:
        columns = [conform_column(column, part.type) for column, part in zip(table.columns, stored, strict=True)]
        return pa.Table.from_arrays(columns, schema=stored)

    files = [write_file(location, conformed(table)) for table in _gathered(pieces)]
    fragments = [fragment for file in files for fragment in open_source(folder / file.path).fragments]
    return Source(name, stored, fragments)


def _gathered(pieces: Iterable[pa.Table]) -> Iterator[pa.Table]:
    held: list[pa.Table] = []
    for piece in pieces:
        held.append(piece)
        if sum(table.get_total_buffer_size() for table in held) >= _FILE_BYTES:
            yield pa.concat_tables(held)
            held = []
    if held:
        yield pa.concat_tables(held)
