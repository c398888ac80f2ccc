"""A monitor's tables in the catalog. They outlive it, and a later monitor of the same table takes them up."""

from pathlib import Path

from limno.errors import AlreadyExists
from limno.spec.names import SCHEMA, TABLE, full_name, parent_of
from limno.workspace import entries as stored
from limno.workspace.access import Privilege
from limno.workspace.entries import Entry
from limno.workspace.session import Session, Workspace
from limno.workspace.system import add_managed_table, refuse_system

FINDINGS = "_findings"
SUFFIXES = ("_profile_metrics", "_drift_metrics", FINDINGS)
_FIELD = "output_schema"


def output_schema(lake: Session, table: Entry, name: str | None) -> Entry:
    """Return the schema, if this principal may put metrics there. Beside the table, that takes no further grant."""
    name = name or parent_of(table.full_name)
    refuse_system(name)
    is_beside = name == parent_of(table.full_name)
    needed = (Privilege.USE_SCHEMA if is_beside else Privilege.CREATE_TABLE, Privilege.MANAGE)
    return lake.access().get(name, SCHEMA, *needed, field=_FIELD)


def existing(lake: Session, table: Entry, schema: Entry) -> dict[str, Entry | None]:
    """Return each metric table that is there to be taken up, by suffix, refusing names that are otherwise in use."""
    found = {}
    for suffix in SUFFIXES:
        name = full_name(f"{schema.full_name}.{table.name}{suffix}", TABLE, _FIELD)
        found[suffix] = entry = stored.find(lake.workspace.store, name)
        if entry and entry.written_for != table.full_name:
            holds = "the metrics of another table" if entry.written_for else "other data"
            raise AlreadyExists(f"The name '{name}' is taken: it holds {holds}. Choose another output schema.", _FIELD)
        if entry:
            lake.access().require(entry, Privilege.MANAGE, field=_FIELD)
    return found


def add(lake: Session, table: Entry, schema: Entry, suffix: str) -> Entry:
    name = table.name + suffix
    return add_managed_table(lake.workspace, schema, name, lake.principal.id, written_for=table.full_name)


def state_folder(workspace: Workspace, profile_table_id: str, drift_table_id: str) -> Path:
    """Return the folder for what refreshes remember about these two tables."""
    return workspace.home / "state" / f"{profile_table_id}-{drift_table_id[:8]}"
