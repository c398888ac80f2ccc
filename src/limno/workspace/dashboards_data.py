"""The tables behind a dashboard. Whoever calls has it from `lake.dashboards`, which is the check of privileges."""

from functools import partial

from limno.dashboards.board import Subject
from limno.dashboards.conditions import name_of
from limno.dashboards.reading import Cache, MetricTable
from limno.findings.table import SCHEMA
from limno.lake import log
from limno.lake.delta import open_delta
from limno.lake.source import Source
from limno.spec.profile import ProfileSpec
from limno.workspace import entries as stored
from limno.workspace import findings, monitor_rows
from limno.workspace.dashboards import Dashboard
from limno.workspace.dashboards_rows import dashboards
from limno.workspace.entries import Entry
from limno.workspace.judging_state import JudgingState
from limno.workspace.metric_tables import state_folder
from limno.workspace.session import Workspace

_BYTES_PER_FILE = 64 << 10  # for its statistics and, once read, its footer
_cache = Cache()  # for all dashboards of this process


def tables_of(workspace: Workspace, dashboard: Dashboard) -> list[Entry]:
    """Return the profile table, the drift table and, if there is one, the findings table."""
    tables = [stored.with_id(workspace.store, own) for own in (dashboard.profile_table_id, dashboard.drift_table_id)]
    found = findings.table_beside(workspace.store, tables[0])
    return [*tables, found] if found else tables


def spec_of(workspace: Workspace, dashboard: Dashboard) -> ProfileSpec:
    return ProfileSpec.parse(workspace.store.row(dashboards.select().filter_by(id=dashboard.id)).profile)


def subject_of(workspace: Workspace, dashboard: Dashboard) -> Subject:
    # The state is read first, so that the tables are never older than it.
    state = JudgingState.load(state_folder(workspace, dashboard.profile_table_id, dashboard.drift_table_id))
    profile, drift, *found = tables_of(workspace, dashboard)
    has_findings = found and log.is_delta(found[0].place)
    written = monitor_rows.where(workspace.store, monitor_rows.monitors.c.profile_table_id == profile.id)
    return Subject(
        dashboard.table,
        spec_of(workspace, dashboard),
        _opened(profile),
        _opened(drift),
        _opened(found[0]) if has_findings else MetricTable("findings", Source("findings", SCHEMA, ())),
        {granularity or None: progress.latest for granularity, progress in state.progress.items()},
        partial(findings.undismissed, workspace.store, written[0]) if written else list,
    )


def _opened(entry: Entry) -> MetricTable:
    name, version = ".".join(map(name_of, entry.full_name.split("."))), log.latest_version(entry.place)
    return _cache.get(
        (entry.id, version),
        lambda: MetricTable(name, open_delta(entry.place, version), _cache),
        lambda table: (len(table.source.fragments) + 1) * _BYTES_PER_FILE,
    )
