"""Bringing an unpacked table up to date, with its owner's privileges, and monitoring it once it has rows."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from limno.errors import InvalidInput, LimnoError
from limno.lake.types import arrow_type
from limno.lake.writing import CommitConflict
from limno.payloads.following import Flow, Mark
from limno.payloads.generations import MODEL_ID, TIME
from limno.payloads.shapes import PREDICTIONS
from limno.payloads.unpacked import BOOKKEEPING
from limno.spec.monitor import MonitorSpec
from limno.spec.names import TABLE
from limno.workspace.access import Privilege
from limno.workspace.endpoint_rows import note_failure
from limno.workspace.session import Session, Workspace
from limno.workspace.store import now
from limno.workspace.unpackings import is_monitored, row_of, unpackings


def catch_up(workspace: Workspace, table_id: str) -> int:
    """Return how many predictions were added. A failure is stored, not raised, and the next call tries again."""
    store, failure = workspace.store, None
    if not (row := row_of(store, table_id)):
        return 0
    try:
        owner = workspace.acting_as(row.owner_id)
        flow = _flow(owner, row)
        _unpack(workspace, row, flow)
        if row.monitor is not None:
            _monitor(owner, row, flow)
    except (LimnoError, OSError) as error:
        failure = str(error)
    note_failure(store, unpackings, table_id, failure)
    return int((row_of(store, table_id) or row).predictions - row.predictions)


def _flow(owner: Session, row: Any) -> Flow:
    access, writable = owner.access(), (Privilege.MODIFY, Privilege.MANAGE)
    table = access.get(row.table_id, TABLE, Privilege.SELECT)
    unpacked, malformed = (access.get(key, TABLE, *writable).place for key in (row.unpacked_id, row.malformed_id))
    types = {name: arrow_type(spelling) for name, spelling in row.types.items()}
    return Flow(table.full_name, table.place, unpacked, malformed, types, row.prediction or PREDICTIONS)


def _unpack(workspace: Workspace, row: Any, flow: Flow) -> None:
    mark, reached = row.mark and Mark(*row.mark), None
    while not reached:
        with suppress(CommitConflict):  # another process has done some of the work
            reached = flow.catch_up(mark)
    if reached != mark:
        good, bad = flow.ledgers()
        values = {"mark": reached, "predictions": good.rows, "malformed": bad.rows, "unpacked_at": now()}
        workspace.store.write(unpackings.update().filter_by(unpacked_id=row.unpacked_id).values(values))


def _monitor(owner: Session, row: Any, flow: Flow) -> None:
    if not (unpacked := flow.ledgers()[0]).rows:
        return
    try:
        owner.monitors.create(row.unpacked_id, **monitor_settings(row.monitor, unpacked.schema.names).model_dump())
    except InvalidInput as error:
        if not is_monitored(owner.workspace.store, row.unpacked_id):  # by another process, or by hand
            fix = f"Correct its options with `limno unpack {flow.name}`."
            raise InvalidInput(f"The rows are unpacked, but their monitor could not be made. {error} {fix}") from error
    owner.workspace.store.write(unpackings.update().filter_by(table_id=row.table_id).values(monitor=None))


def monitor_settings(given: dict[str, Any], columns: Sequence[str]) -> MonitorSpec:
    """Add what every unpacked table's monitor needs to the settings given."""
    defaults: dict[str, Any] = {"time": TIME, "model_id": MODEL_ID, "refresh_on_commit": True}
    if given.get("problem"):
        defaults["prediction"] = "prediction" if "prediction" in columns and PREDICTIONS not in columns else PREDICTIONS
    settings = MonitorSpec().changed(defaults | given)
    unused = [name for name in (TIME, MODEL_ID) if name not in (settings.time, settings.model_id)]
    return settings.changed({"exclude": tuple(dict.fromkeys([*settings.exclude, *BOOKKEEPING, *unused]))})
