"""Creating, editing and deleting a table's profile."""

from collections.abc import Sequence
from contextlib import suppress

from fastapi import Response

from limno.errors import LimnoError, NotFound
from limno.spec.monitor import MonitorSpec
from limno.spec.names import TABLE, parent_of
from limno.web.explorer import Subject
from limno.web.links import entry_url
from limno.web.profile_form import GRANULARITIES, form_values, point_at_row, typed_settings
from limno.web.routing import Visitor, page_router
from limno.workspace.access import Privilege
from limno.workspace.monitor_rows import Monitor, default_assets_dir
from limno.workspace.session import Session
from limno.workspace.tables import Column

router = page_router()

_TIMES = ("timestamp", "timestamp_ntz", "date")
_READ_AS_TIMES = ("string", "bigint", "int", "double")
_MOST_SUGGESTIONS = 300


@router.get("/tables/{name}/profile")
def profile_page(name: str, visit: Visitor) -> Response:
    lake = visit.lake
    monitor, defaults = _current(lake, name)
    subject = Subject(visit, name)
    columns, failure = subject.columns()
    values = form_values(monitor.settings if monitor else _first_guess(columns)) | defaults
    times = [each for types in (_TIMES, _READ_AS_TIMES) for each in columns if each.type in types]
    tables = [each.full_name for each in subject.tree.tables if each.kind != "output" and each != subject.glance]
    tables.sort(key=lambda table: parent_of(table) != parent_of(subject.name))
    schemas = [
        each for each, glance in subject.tree.named.items() if glance.kind == "schema" and parent_of(each) != "system"
    ]
    return subject.page(
        "tables/profile.html",
        monitor=monitor,
        failure=failure,
        values=values
        | {
            "exists": bool(monitor),
            "granularities": values["granularities"] or "1 day",
            "problem": values["problem"] or "classification",
        },
        columns={column.name: column.name for column in columns},
        time_columns={column.name: f"{column.name} ({column.type})" for column in times},
        granularities=GRANULARITIES,
        tables=tables[:_MOST_SUGGESTIONS],
        schemas=schemas[:_MOST_SUGGESTIONS],
    )


@router.post("/tables/{name}/profile")
def save_profile(name: str, visit: Visitor) -> Response:
    visit.on_error(profile_page, name)
    monitors, (old, defaults) = visit.lake.monitors, _current(visit.lake, name)
    try:
        settings = typed_settings(visit.typed, old.settings if old else MonitorSpec(), defaults)
        # Whoever filled in a blank form must not overwrite a profile that was made meanwhile.
        new = monitors.update(name, **settings) if "exists" in visit.typed else monitors.create(name, **settings)
    except LimnoError as error:
        point_at_row(error, visit.typed)
        raise
    if old and new.version != old.version:
        visit.lake.refreshes.start(name)
    message = "Profile created." if not old else "Profile updated."
    is_refreshing = not old or new.version != old.version
    return visit.redirect(
        entry_url(new.table, "quality"), f"{message} Its metrics are being computed." if is_refreshing else message
    )


@router.post("/tables/{name}/profile/delete")
def delete_profile(name: str, visit: Visitor) -> Response:
    visit.lake.monitors.delete(name)
    return visit.redirect(entry_url(name, "quality"), "Profile deleted. Its metric tables and dashboard are kept.")


def _current(lake: Session, name: str) -> tuple[Monitor | None, dict[str, str]]:
    """Return the table's monitor if it has one, and the settings that the form spells out though they may be unset."""
    table = lake.access().get(name, TABLE, Privilege.MANAGE)
    with suppress(NotFound):
        monitor = lake.monitors.get(name)
        return monitor, {"output_schema": monitor.output_schema, "assets_dir": monitor.assets_dir}
    return None, {"output_schema": parent_of(table.full_name), "assets_dir": default_assets_dir(lake.principal.name)}


def _first_guess(columns: Sequence[Column]) -> MonitorSpec:
    time = next((column.name for column in columns if column.type in _TIMES), None)
    return MonitorSpec(time=time)
