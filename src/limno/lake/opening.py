"""Whatever a user names as a source, opened with only the libraries that its kind needs."""

import os
from pathlib import Path
from typing import Any

from pyarrow import fs

from limno.errors import InvalidInput, NotFound, suggest
from limno.lake import log, parquet, storage
from limno.lake.csv_options import CsvOptions
from limno.lake.source import Location, Source


def open_source(source: Any, *, csv: CsvOptions | None = None) -> Source:
    """Open a Delta table, Parquet file or folder, or CSV file by path, URI or Location; or a table in memory."""
    if isinstance(source, Source):
        return source
    if not isinstance(source, str | os.PathLike | Location):
        from limno.lake.memory import open_table

        return open_table(source)
    if source == "":
        raise InvalidInput("The source is empty. Give the path or URI of a table or file.", "source")
    location = storage.locate(source)
    entry = storage.info(location)
    if entry.type == fs.FileType.NotFound:
        raise NotFound(f"{location.uri} does not exist.{_nearest(location)}", "source")
    if entry.type != fs.FileType.Directory:
        return _open_file(location, entry, csv or CsvOptions())
    if storage.info(storage.child(location, log.LOG_FOLDER)).type == fs.FileType.Directory:
        from limno.lake.delta import open_delta

        return open_delta(location)
    _refuse_part_of_a_table(location)
    return parquet.open_parquet_folder(location)


def _open_file(file: Location, entry: fs.FileInfo, options: CsvOptions) -> Source:
    if not entry.is_file:
        raise InvalidInput(f"{file.uri} is a pipe or a device. Save the data to a file first.", "source")
    with storage.reading(file), storage.open_file(file) as stream:
        start = stream.read(4)
    if start == b"PAR1" or file.uri.lower().endswith(parquet.SUFFIXES):
        return parquet.open_parquet_file(file, entry.size)
    if start == b"PK\x03\x04":
        raise InvalidInput(f"{file.uri} is a workbook or a zip archive. Save the table as CSV or Parquet.", "source")
    from limno.lake.csv.reading import open_csv

    return open_csv(file, options)


def _nearest(missing: Location) -> str:
    if not storage.is_local(missing):
        return ""
    path = Path(missing.uri)
    hint = suggest(path.name, storage.names_in(Location(str(path.parent))))
    return f" {hint}" if hint.endswith("?") else ""


def _refuse_part_of_a_table(folder: Location) -> None:
    """A partition of a Delta table also holds files that the table has removed."""
    parent = folder.uri
    while "=" in parent.rpartition("/")[2]:
        parent = parent.rpartition("/")[0]
    if parent != folder.uri and log.is_delta(Location(parent, folder.options)):
        raise InvalidInput(f"{folder.uri} is a partition of a Delta table. Name the table itself: {parent}", "source")
