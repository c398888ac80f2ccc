"""Addresses of pages."""

from pathlib import Path
from urllib.parse import quote, urlencode

STATIC = Path(__file__).with_name("static")


def url(*parts: object, **query: object) -> str:
    """Join parts of a path, whatever they hold, and add the parameters that have a value."""
    path = "/" + "/".join(quote(str(part), safe="") for part in parts)
    given = {name: value for name, value in query.items() if value not in (None, "")}
    return f"{path}?{urlencode(given, doseq=True)}" if given else path


def entry_url(full_name: str, *parts: str) -> str:
    """The page of a catalog, a schema or a table."""
    return url("tables" if full_name.count(".") == 2 else "catalog", full_name, *parts)


def static(name: str) -> str:
    """The address changes with the file, so browsers may keep it for good."""
    return url("static", name, v=f"{(STATIC / name).stat().st_mtime_ns:x}")


def local(address: str | None) -> str:
    """Return an address that someone else chose if it is on this site, and otherwise the home page's."""
    is_local = address and address[0] == "/" and address[1:2] not in ("/", "\\") and address.isprintable()
    return address if address and is_local else "/"
