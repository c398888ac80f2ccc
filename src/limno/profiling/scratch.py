"""Arrow files that one round leaves for the next, in a folder that every worker can reach."""

import shutil
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import chain

import pyarrow as pa

from limno.errors import LimnoError
from limno.lake import storage
from limno.lake.source import Location


@contextmanager
def scratch_folder(folder: Location) -> Iterator[None]:
    """Empty it before, in case a killed run left files, and after."""

    def remove() -> None:
        if storage.is_local(folder):
            shutil.rmtree(storage.locate(folder).uri, ignore_errors=True)
            return
        with suppress(LimnoError, OSError):
            for name in storage.names_in(folder):
                storage.delete(storage.child(folder, name))

    remove()
    try:
        yield
    finally:
        remove()


def write_batches(folder: Location, batches: Iterable[pa.RecordBatch]) -> Location:
    """There must be at least one batch."""
    file, batches = storage.child(folder, f"{uuid.uuid4().hex}.arrow"), iter(batches)
    first = next(batches)
    try:
        with (
            storage.creating(file) as stream,
            pa.ipc.new_file(stream, first.schema) as writer,
        ):
            for batch in chain([first], batches):
                writer.write_batch(batch)
    except OSError as error:
        raise LimnoError(f"Could not write working files to {folder.uri}: {storage.first_line(error)}") from None
    return file


def read_batches(file: Location, numbers: Iterable[int], columns: Sequence[int] = ()) -> list[pa.RecordBatch]:
    """Read only these batches and, if any are given, only the columns at these ascending positions."""
    options = pa.ipc.IpcReadOptions(use_threads=False, included_fields=list(columns))
    with storage.reading(file), storage.open_file(file) as stream:
        reader = pa.ipc.open_file(stream, options=options)
        return [reader.get_batch(number) for number in numbers]


def each_batch(file: Location) -> Iterator[pa.RecordBatch]:
    with storage.reading(file), storage.open_file(file) as stream:
        reader = pa.ipc.open_file(stream)
        yield from map(reader.get_batch, range(reader.num_record_batches))
