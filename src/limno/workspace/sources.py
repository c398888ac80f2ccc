"""From an entry of the catalog to a plain source. Whoever calls has already checked the privilege on the entry."""

from dataclasses import replace
from pathlib import Path

import pyarrow as pa

from limno.lake.delta import open_delta, table_metadata
from limno.lake.source import Source
from limno.workspace.entries import Entry
from limno.workspace.session import Session


def schema_of(lake: Session, entry: Entry) -> pa.Schema:
    if not entry.definition:
        return table_metadata(entry.place).schema
    from limno.workspace.querying import Reader

    return Reader(lake).view_schema(entry)


def open_entry(lake: Session, entry: Entry, scratch: Path | None) -> Source:
    """Open a table, or run a view into files under `scratch`. With no `scratch`, a view gives its columns alone."""
    if not entry.definition and not entry.visible_by:
        return replace(open_delta(entry.place), name=entry.full_name)
    if scratch is None:
        return Source(entry.full_name, schema_of(lake, entry), ())
    from limno.workspace.querying import Reader

    scratch.mkdir(parents=True)
    return Reader(lake).copy(entry, scratch)
