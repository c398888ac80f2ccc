"""A monitor's settings, resolved to the plain job that the engine runs, with the privileges of one principal."""

from datetime import datetime
from pathlib import Path
from typing import Any

from limno.lake.csv_options import CsvOptions
from limno.lake.source import Source
from limno.profiling.refresh import RefreshJob
from limno.spec.monitor import MonitorSpec
from limno.spec.names import TABLE, is_table_name
from limno.spec.zones import zone_named
from limno.workspace.access import Privilege
from limno.workspace.entries import Entry
from limno.workspace.metric_tables import output_schema, state_folder
from limno.workspace.monitor_rows import Monitor
from limno.workspace.session import Session, Workspace
from limno.workspace.sources import open_entry
from limno.workspace.store import now

Sources = tuple[Source, Source | None]  # the table and its baseline


def readable_baseline(lake: Session, settings: MonitorSpec) -> Entry | str | None:
    if settings.baseline and is_table_name(settings.baseline):
        return lake.access().get(settings.baseline, TABLE, Privilege.SELECT, field="baseline")
    if settings.baseline:
        lake.require_admin("name a baseline by its path, rather than as catalog.schema.table", "baseline")
    return settings.baseline


def open_sources(lake: Session, table: Entry, settings: MonitorSpec, scratch: Path | None = None) -> Sources:
    """Views are run into files under `scratch`. Without it they give their columns alone."""
    lake.access().require(table, Privilege.SELECT)
    baseline = readable_baseline(lake, settings)
    source = open_entry(lake, table, scratch and scratch / "table")
    if isinstance(baseline, str):
        from limno.lake.opening import open_source

        return source, open_source(baseline, csv=_csv_options(settings))
    return source, open_entry(lake, baseline, scratch and scratch / "baseline") if baseline else None


def _csv_options(settings: MonitorSpec) -> CsvOptions:
    from limno.profiling.clock import is_pattern

    column, pattern = settings.time, settings.time_format
    formats = {column: pattern} if column and pattern and is_pattern(pattern) else {}
    return CsvOptions(
        settings.delimiter, settings.decimal, settings.column_types, zone_named(settings.timezone), formats
    )


def job_for(
    workspace: Workspace,
    settings: MonitorSpec,
    sources: Sources,
    outputs: list[Entry],
    created_at: datetime,
    **rest: Any,
) -> RefreshJob:
    profile_table, drift_table, *_ = outputs
    return RefreshJob(
        spec=settings.profile,
        source=sources[0],
        baseline=sources[1],
        profile_table=profile_table.place,
        drift_table=drift_table.place,
        state_folder=state_folder(workspace, profile_table.id, drift_table.id),
        since=settings.since(created_at),
        now=now(),
        **rest,
    )


def refresh_job(workspace: Workspace, monitor: Monitor, scratch: Path, *, full: bool, purge: bool) -> RefreshJob:
    """Return the job, if the monitor's owner may still read all that it reads and write all that it writes."""
    owner = workspace.acting_as(monitor.owner_id)
    access = owner.access()
    table = access.get(monitor.table, TABLE, Privilege.SELECT)
    output_schema(owner, table, monitor.output_schema)
    writable = (Privilege.MODIFY, Privilege.MANAGE)
    outputs = [access.get(name, TABLE, *writable) for name in (monitor.profile_table, monitor.drift_table)]
    sources = open_sources(owner, table, monitor.settings, scratch)
    options = {"monitor_version": monitor.version, "full": full, "purge": purge}
    return job_for(workspace, monitor.settings, sources, outputs, monitor.created_at, **options)
