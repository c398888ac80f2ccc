"""Files under a location, through one pyarrow filesystem, whether on disk or in an object store."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa
from pyarrow import fs

from limno.errors import InvalidInput, NotFound
from limno.lake.source import Location

_DISK = fs.LocalFileSystem()


def locate(place: str | os.PathLike[str] | Location) -> Location:
    """Return a location that means the same in any process: a path becomes absolute."""
    location = place if isinstance(place, Location) else Location(os.fspath(place))
    if not is_local(location):
        return Location(location.uri.rstrip("/"), location.options)
    return Location(str(Path(_disk_path(location.uri)).expanduser().absolute()), location.options)


def is_local(location: Location) -> bool:
    return "://" not in location.uri or location.uri.startswith("file:")


def _disk_path(uri: str) -> str:
    return "/" + unquote(uri[5:]).removeprefix("//localhost").lstrip("/") if uri.startswith("file:") else uri


def filesystem(location: Location) -> tuple[fs.FileSystem, str]:
    """Return the filesystem that holds a location, and the location's path in it."""
    if is_local(location):
        return _DISK, _disk_path(location.uri).rstrip("/")
    scheme, _, rest = location.uri.partition("://")
    bucket, _, path = rest.partition("/")
    try:
        store = _object_store(f"{scheme}://{bucket}", tuple(sorted(location.options.items())))
    except Exception as error:  # deltalake raises plain Exception as well as its own
        reason = first_line(error).partition(" Known schemes")[0]
        raise InvalidInput(f"{location.uri} is not storage that can be opened: {reason}") from error
    return store, unquote(path).rstrip("/")


@lru_cache(maxsize=64)
def _object_store(bucket: str, options: tuple[tuple[str, str], ...]) -> fs.FileSystem:
    # deltalake's own client, so that one set of options and credentials serves both the log and the data.
    from deltalake.fs import DeltaStorageHandler

    return fs.PyFileSystem(DeltaStorageHandler(bucket, dict(options)))


def child(location: Location, path: str) -> Location:
    """Return the location of a file or folder below another."""
    is_uri = "://" in location.uri or location.uri.startswith("file:")
    return Location(f"{location.uri.rstrip('/')}/{path.replace('%', '%25') if is_uri else path}", location.options)


def logged_file(table: Location, path: str) -> Location:
    """Return the file that a Delta log names by a URL-encoded path, relative or absolute."""
    if not path.startswith(("/", "file:")) and "://" not in path:
        return child(table, unquote(path))
    if path.startswith("/") and not is_local(table):
        return Location("/".join(table.uri.split("/")[:3]) + path, table.options)
    file = Location(f"file:{path}" if path.startswith("/") else path, table.options)
    if is_local(file) and not is_local(table):
        raise InvalidInput(f"{table.uri} is in an object store, but its log names the local file {path}.")
    return file


def info(location: Location) -> fs.FileInfo:
    store, path = filesystem(location)
    with reading(location):
        return store.get_file_info(path or "/")


def names_in(folder: Location) -> list[str]:
    """Return the names directly inside a folder, or none if it is not there."""
    store, path = filesystem(folder)
    with reading(folder):
        if store is not _DISK:
            return [entry.base_name for entry in store.get_file_info(fs.FileSelector(path, allow_not_found=True))]
        try:
            return os.listdir(path)  # noqa: PTH208 - several times quicker than listings that look at each file
        except (FileNotFoundError, NotADirectoryError):
            return []


def files_under(folder: Location) -> dict[str, fs.FileInfo]:
    """Return every file below a folder, by relative path, in order."""
    store, path = filesystem(folder)
    with reading(folder):
        entries = store.get_file_info(fs.FileSelector(path, recursive=True))
    start = len(path) + 1 if path else 0
    return dict(sorted((entry.path[start:], entry) for entry in entries if entry.is_file))


def open_file(file: Location) -> pa.NativeFile:
    store, path = filesystem(file)
    return pa.OSFile(path) if store is _DISK else store.open_input_file(path)


def read_bytes(file: Location) -> bytes:
    with reading(file), open_file(file) as stream:
        content: bytes = stream.read()
    return content


@contextmanager
def reading(file: Location) -> Iterator[None]:
    """Turn a failure to read into an error that names the file."""
    try:
        yield
    except FileNotFoundError:
        raise NotFound(f"{file.uri} does not exist. It may have been moved, deleted or vacuumed.") from None
    except MemoryError:
        raise
    except PermissionError:
        raise InvalidInput(f"{file.uri} cannot be read: permission denied.") from None
    except (OSError, pa.ArrowException, UnicodeDecodeError) as error:
        raise InvalidInput(f"{file.uri} is damaged or cannot be read: {first_line(error)}") from error


def first_line(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0]


def table_uri(location: Location) -> str:
    """Return a location as deltalake wants it, which would misread a path that holds `%`, `#` or `?`."""
    return Path(locate(location).uri).as_uri() if is_local(location) else location.uri
