"""Moving spooled requests into the payload tables that they are for. Nothing here checks privileges."""

import shutil
from pathlib import Path

from limno.errors import LimnoError
from limno.payloads.spool import segments
from limno.workspace import entries as stored
from limno.workspace.endpoint_rows import endpoints, note_failure
from limno.workspace.entries import entries
from limno.workspace.session import Workspace


def spool_folder(workspace: Workspace, table_id: str) -> Path:
    """A spool belongs to its table, so that what a deleted endpoint answered last still gets there."""
    return workspace.home / "spool" / table_id


def ship_all(workspace: Workspace) -> int:
    return sum(ship(workspace, folder.name) for folder in spool_folder(workspace, "").glob("*/"))


def ship(workspace: Workspace, table_id: str) -> int:
    """Return how many requests were added. If the table cannot be written, they wait, and the endpoint says why."""
    if not segments(folder := spool_folder(workspace, table_id)):
        return 0
    from limno.lake.writing import CommitConflict
    from limno.payloads import payload_table

    if not (tables := stored.where(workspace.store, entries.c.id == table_id)):
        shutil.rmtree(folder)  # its endpoint was deleted, and then the table itself
        return 0
    added, failure = 0, None
    try:
        added = payload_table.ship(folder, tables[0].place)
    except CommitConflict:
        return 0  # another server came first
    except (LimnoError, OSError) as error:
        failure = str(error)
    note_failure(workspace.store, endpoints, table_id, failure)
    return added
