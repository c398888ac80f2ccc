"""The tables that a Unity Catalog lists, as Limno would store them."""

import re
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from limno.errors import InvalidInput, NotFound, suggest
from limno.lake.cloud.credentials import CATALOG_TABLE, CATALOG_TOKEN, CATALOG_URL, cloud_of
from limno.lake.cloud.unity import Listed, Refused, UnityCatalog
from limno.lake.source import Location
from limno.lake.storage import is_local
from limno.spec.attachment import AttachmentSpec
from limno.spec.locations import absolute
from limno.spec.names import SCHEMA, full_name
from limno.workspace.entries import given
from limno.workspace.mirroring import Listing

_SCHEMAS_AT_ONCE = 4  # few, since catalogs limit the rate of requests
_OWN_TYPES = ("MATERIALIZED_VIEW", "STREAMING_TABLE")  # any other table is EXTERNAL to Limno, which does not write it


def read_listing(spec: AttachmentSpec) -> Listing:
    listing = Listing()
    with UnityCatalog(spec.url, spec.token) as catalog, ThreadPoolExecutor(_SCHEMAS_AT_ONCE) as pool:
        schemas = _chosen(catalog.schemas(spec.source), spec)
        for schema, tables in zip(schemas, pool.map(partial(_tables, catalog, spec), schemas), strict=True):
            if isinstance(tables, Refused):
                listing.left_out[f"{schema.name.lower()}.*"] = str(tables)
                continue
            listing.comments[schema.name.lower()] = schema.comment
            for table in tables:
                name = f"{schema.name}.{table.name}"
                try:
                    listing.tables[full_name(name, SCHEMA)] = _values(table, spec)
                except InvalidInput as error:
                    listing.left_out[name.lower()] = str(error)
    return listing


def _chosen(schemas: list[Listed], spec: AttachmentSpec) -> list[Listed]:
    by_name = {schema.name.lower(): schema for schema in schemas if schema.name != "information_schema"}
    wanted = [name.lower().rpartition(".")[2] for name in spec.schemas] or list(by_name)
    if spec.schemas and not by_name.keys() & wanted:
        raise NotFound(
            f"'{spec.source}' has no schema '{wanted[0]}'. {suggest(wanted[0], by_name, 'Schemas')}", "schemas"
        )
    return [by_name.get(name) or Listed(name=name) for name in dict.fromkeys(wanted)]


def _tables(catalog: UnityCatalog, spec: AttachmentSpec, schema: Listed) -> list[Listed] | Refused:
    try:
        return catalog.tables(spec.source, schema.name)
    except Refused as refusal:  # one schema that is closed to this token does not hide the others
        return refusal


def _values(table: Listed, spec: AttachmentSpec) -> dict[str, object]:
    if table.data_source_format != "DELTA" or not table.storage_location:
        kind = table.data_source_format if table.storage_location else table.table_type
        raise InvalidInput(f"It is {kind or 'unknown'}, not a Delta table with files of its own.")
    if not re.match(r"/|file:|\w+://", table.storage_location):
        raise InvalidInput(f"{table.storage_location} is not storage that can be reached from outside.")
    location, options = Location(str(absolute(table.storage_location))), spec.storage_options
    if is_local(location):
        # Or whoever may make tables there could name any folder here.
        if not (spec.is_on_this_machine or spec.own_credentials):
            raise InvalidInput("Its location is a path. If that is mounted here too, attach with --own-credentials.")
        options = {}
    elif cloud_of(location) and not spec.own_credentials:
        options = options | given(
            **{CATALOG_URL: spec.url, CATALOG_TOKEN: spec.token, CATALOG_TABLE: table.table_id or ""}
        )
    kind = table.table_type if table.table_type in _OWN_TYPES else "EXTERNAL"
    return {"location": location.uri, "storage_options": options, "table_type": kind, "comment": table.comment}
