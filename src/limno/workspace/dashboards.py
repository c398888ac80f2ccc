"""Dashboards: who sees them, and how they are customised."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from datetime import datetime
from secrets import token_hex
from typing import Any, Literal

import sqlalchemy as sa

from limno.errors import LimitExceeded, NotFound, PermissionDenied
from limno.spec.dashboards import ChartKeys, ChartKind, Layout, QueryChart
from limno.workspace import entries as stored
from limno.workspace.access import Privilege
from limno.workspace.dashboards_rows import dashboards, is_for_everyone, shares
from limno.workspace.entries import entries
from limno.workspace.monitor_rows import monitors
from limno.workspace.principals import named, principals
from limno.workspace.resource import Record, Resource, operation

MAX_CHARTS = 24  # of a dashboard's own
Role = Literal["viewer", "editor", "manager"]
_ROLES: tuple[Role, ...] = ("viewer", "editor", "manager")
_TAKES = {"editor": "a share that allows editing, or MANAGE", "manager": "MANAGE"}


class Dashboard(Record):
    id: str
    table: str  # that is, or was, monitored
    folder: str
    is_for_everyone: bool
    owner: str  # of its metric tables
    profile_table: str
    profile_table_id: str
    drift_table: str
    drift_table_id: str
    monitored_table_id: str | None  # None once the monitor is gone
    refreshed_at: datetime | None
    created_at: datetime
    layout: Layout
    role: Role  # the caller's
    can_query: bool  # the caller has SELECT on its metric tables


class Share(Record):
    name: str
    is_group: bool
    can_edit: bool


class Dashboards(Resource):
    """`dashboard` is a dashboard's id, or the name of its table.

    Seeing one takes SELECT or MANAGE on both metric tables, a share, or a folder under /Shared. Sharing and deleting
    it take MANAGE on both.
    """

    @operation
    def list(self, folder: str | None = None) -> Sequence[Dashboard]:
        """Return those that the caller may see, in order of folder, or only those under one."""
        prefix = f"/{folder.strip('/')}/" if folder and folder.strip("/") else "/"
        return [each for each in self._visible() if f"{each.folder}/".startswith(prefix)]

    @operation
    def get(self, dashboard: str) -> Dashboard:
        of_table = sa.select(entries.c.id).where(entries.c.written_for == dashboard.lower().replace("`", ""))
        found = self._visible(dashboards.c.id == dashboard) or self._visible(
            dashboards.c.profile_table_id.in_(of_table)
        )
        if not found:
            raise NotFound(
                f"There is no dashboard {dashboard[:300]!r} that you may see. Seeing one takes SELECT on its metric "
                "tables, or a share from their owner."
            )
        return max(found, key=lambda each: (each.monitored_table_id is not None, each.created_at))

    @operation
    def report(self, dashboard: str) -> str:
        """Return its built-in views as one page of HTML that needs no server."""
        from limno.dashboards.report import report
        from limno.workspace.dashboards_data import subject_of

        return report(subject_of(self.lake.workspace, self.get(dashboard))).decode()

    @operation
    def shares(self, dashboard: str) -> Sequence[Share]:
        chosen = shares.c.dashboard_id == self._for("manager", dashboard, "share").id
        query = sa.select(principals.c.name, principals.c.is_group, shares.c.can_edit).join(shares).where(chosen)
        return [Share(**row._mapping) for row in self.store.rows(query.order_by(principals.c.name))]

    @operation
    def share(self, dashboard: str, to: str, *, can_edit: bool = False) -> None:
        """Let a user or group see it, and so the figures in it, without any privilege on its tables."""
        with self.store.writing():
            self.unshare(dashboard, to)
            row = {"dashboard_id": self.get(dashboard).id, "principal_id": named(self.store, to).id}
            self.store.write(shares.insert().values(can_edit=can_edit, **row))

    @operation
    def unshare(self, dashboard: str, to: str) -> None:
        chosen = self._for("manager", dashboard, "share")
        self.store.write(shares.delete().filter_by(dashboard_id=chosen.id, principal_id=named(self.store, to).id))

    @operation
    def add_chart(
        self, dashboard: str, title: str, query: str, kind: ChartKind = "line", key: str | None = None
    ) -> str:
        """Check a query and add it to the overview, or with `key` put it in a chart's place. Return the chart's key."""
        from limno.workspace.dashboards_queries import check

        chart, chosen = QueryChart.parse({"title": title, "query": query, "kind": kind}), self._for("editor", dashboard)
        check(self.lake, chosen, chart)
        own = key or f"query.{token_hex(4)}"

        def add(layout: Layout) -> dict[str, Any]:
            if key:
                chart_in(layout, key)
            elif len(layout.charts) >= MAX_CHARTS:
                raise LimitExceeded(f"A dashboard takes at most {MAX_CHARTS} charts of its own. Remove one first.")
            return {"charts": layout.charts | {own: chart}}

        self._change(chosen.id, add)
        return own

    @operation
    def remove_chart(self, dashboard: str, key: str) -> None:
        def remove(layout: Layout) -> dict[str, Any]:
            chart_in(layout, key)
            lists = {name: [own for own in getattr(layout, name) if own != key] for name in ("order", "hidden")}
            return lists | {"charts": {own: chart for own, chart in layout.charts.items() if own != key}}

        self._change(dashboard, remove)

    @operation
    def arrange(self, dashboard: str, *, order: ChartKeys = (), hide: ChartKeys = (), show: ChartKeys = ()) -> None:
        """Hide charts, show them again, or put them in this order within their sections."""
        self._change(
            dashboard,
            lambda layout: {
                "order": [*dict.fromkeys([*order, *layout.order])],
                "hidden": [key for key in dict.fromkeys([*layout.hidden, *hide]) if key not in show],
            },
        )

    @operation
    def reset(self, dashboard: str) -> None:
        """Show every chart, in the usual order. Added charts stay."""
        self._change(dashboard, lambda _: {"order": (), "hidden": ()})

    @operation
    def delete(self, dashboard: str) -> None:
        """The metric tables stay. A monitor that still writes them is set to `skip_builtin_dashboard`."""
        with self.store.writing():
            chosen = self._for("manager", dashboard, "delete")
            if chosen.monitored_table_id:
                self.lake.monitors.update(chosen.monitored_table_id, skip_builtin_dashboard=True)
            self.store.write(dashboards.delete().filter_by(id=chosen.id))

    def _change(self, dashboard: str, changes: Callable[[Layout], dict[str, Any]]) -> None:
        with self.store.writing():
            chosen = self._for("editor", dashboard)
            layout = Layout.parse(dict(chosen.layout) | changes(chosen.layout))
            self.store.write(dashboards.update().filter_by(id=chosen.id).values(layout=layout.model_dump(mode="json")))

    def _for(self, role: Role, dashboard: str, action: str = "change") -> Dashboard:
        chosen = self.get(dashboard)
        if _ROLES.index(chosen.role) < _ROLES.index(role):
            raise PermissionDenied(
                f"To {action} this dashboard, {self.principal.name} needs {_TAKES[role]} on its metric tables. "
                f"Ask their owner, {chosen.owner}."
            )
        return chosen

    def _visible(self, *conditions: sa.ColumnElement[bool]) -> Sequence[Dashboard]:
        def ids(column: sa.Column[str]) -> sa.Select[Any]:
            return sa.select(column).where(*conditions)

        written = monitors.c.profile_table_id == dashboards.c.profile_table_id
        query = sa.select(dashboards, monitors.c.table_id.label("monitored_table_id"), monitors.c.refreshed_at)
        rows = self.store.rows(query.outerjoin(monitors, written).where(*conditions).order_by(dashboards.c.folder))
        is_used = entries.c.id.in_(ids(dashboards.c.profile_table_id)) | entries.c.id.in_(
            ids(dashboards.c.drift_table_id)
        )
        tables, access = {entry.id: entry for entry in stored.where(self.store, is_used)}, self.lake.access()
        shared = defaultdict[str, list[bool]](list)
        for share in self.store.rows(shares.select().where(shares.c.principal_id.in_(self.principal.ids))):
            shared[share.dashboard_id].append(share.can_edit)
        found = []
        for row in (row for row in rows if {row.profile_table_id, row.drift_table_id} <= tables.keys()):
            profile, drift = tables[row.profile_table_id], tables[row.drift_table_id]
            can_query, can_manage = (
                access.allows(profile, held) and access.allows(drift, held)
                for held in (Privilege.SELECT, Privilege.MANAGE)
            )
            if can_query or can_manage or shared[row.id] or is_for_everyone(row.folder):
                names = {
                    "table": profile.written_for,
                    "profile_table": profile.full_name,
                    "drift_table": drift.full_name,
                }
                role = "manager" if can_manage else "editor" if any(shared[row.id]) else "viewer"
                rights = {"role": role, "can_query": can_query, "is_for_everyone": is_for_everyone(row.folder)}
                found.append(Dashboard.model_validate({**row._mapping, **names, **rights, "owner": profile.owner}))
        return found


def chart_in(layout: Layout, key: str) -> QueryChart:
    if key not in layout.charts:
        raise NotFound(f"This dashboard has no added chart {key[:50]!r}. `limno dashboard show` lists them.")
    return layout.charts[key]
