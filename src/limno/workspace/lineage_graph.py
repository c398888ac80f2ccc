"""Which tables feed which, through views and jobs. Nothing here checks privileges."""

from bisect import bisect_right
from collections import defaultdict
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any

import sqlalchemy as sa

from limno.spec.lineage import Impact, Job
from limno.workspace.entries import entries
from limno.workspace.health.state import IS_WATCHED, health_tables
from limno.workspace.reads import query_reads, view_reads
from limno.workspace.store import Store, Time, metadata

lineage_runs = sa.Table(
    "lineage_runs",
    metadata,
    sa.Column("job", sa.String, primary_key=True),
    sa.Column("run_id", sa.String, primary_key=True),
    sa.Column("namespace", sa.String, nullable=False),
    sa.Column("name", sa.String, nullable=False),
    sa.Column("state", sa.String),
    sa.Column("url", sa.String),
    sa.Column("event_time", Time, nullable=False),
)
# Matched to tables when read, so that a table added later gets the lineage that came before it.
lineage_datasets = sa.Table(
    "lineage_datasets",
    metadata,
    sa.Column("job", sa.String, primary_key=True),
    sa.Column("dataset", sa.String, primary_key=True),
    sa.Column("is_output", sa.Boolean, primary_key=True),
    sa.Column("aliases", sa.JSON, nullable=False),
    sa.Column("seen_at", Time, nullable=False),
)

_QUERY_DAYS = timedelta(days=30)
_MOST_JOBS = 20
# The least downstream tables, or queries, for each level of impact.
_TABLES_FOR_LEVEL = (1, 3, 10, 30)
_QUERIES_FOR_LEVEL = (1, 20, 200, 2000)


class Graph:
    """The workspace's lineage, read once. Datasets outside the catalog link tables, but are not listed."""

    def __init__(self, store: Store, at: datetime, *, with_statuses: bool = True) -> None:
        self._store, self.at = store, at
        tables = store.rows(
            sa.select(entries.c.id, entries.c.full_name, entries.c.location).where(entries.c.schema_id.is_not(None))
        )
        self._name_of = {table.id: table.full_name for table in tables}
        self._table_at = {alias: table.full_name for table in tables for alias in (table.location, table.full_name)}
        self._feeds: dict[str, set[str]] = defaultdict(set)
        self._fed_by: dict[str, set[str]] = defaultdict(set)
        self._writers: dict[str, list[str]] = defaultdict(list)
        self._commit_jobs: dict[str, dict[str, Any] | None] = {}
        self._unhealthy: set[str] = set()
        for view_id, source in store.rows(view_reads.select()):
            self._link(source, self._name_of.get(view_id, view_id))
        for row in store.rows(lineage_datasets.select()):
            dataset, job = self.table_named(row.aliases) or f"dataset {row.dataset}", f"job {row.job}"
            self._link(*((job, dataset) if row.is_output else (dataset, job)))
            if row.is_output:
                self._writers[dataset].append(row.job)
        held = health_tables.c
        watched = sa.select(held.table_id, held.status, held.scanned_at, held.job, held.options).join(entries)
        for row in store.rows(watched.where(IS_WATCHED)):
            is_current = with_statuses and row.scanned_at and row.scanned_at <= at and not row.options.get("exclude")
            self.note(self._name_of.get(row.table_id, ""), row.status if is_current else None, row.job)

    def table_named(self, aliases: list[str] | tuple[str, ...]) -> str | None:
        found = (self._table_at.get(alias) or self._table_at.get(alias.lower()) for alias in aliases)
        return next(filter(None, found), None)

    def note(self, table: str, status: str | None, commit_job: dict[str, Any] | None) -> None:
        """Take in what a scan has just found."""
        self._commit_jobs[table] = commit_job
        (self._unhealthy.add if status == "Unhealthy" else self._unhealthy.discard)(table)

    def downstream(self, table: str) -> list[str]:
        """Return the tables and views that depend on this one, nearest first."""
        return self._tables(_reach(table, self._feeds))

    def upstream(self, table: str) -> list[str]:
        return self._tables(_reach(table, self._fed_by))

    def impact(self, table: str) -> Impact:
        downstream, sources = self.downstream(table), _reach(table, self._fed_by)
        since = self.at - _QUERY_DAYS
        queries = {
            query
            for name in (table, *downstream)
            for query, time in self._queries.get(name, ())
            if since < time <= self.at
        }
        jobs: dict[str, Job] = {}
        for dataset in (table, *sources):
            named = self._commit_jobs.get(dataset)
            for job in (*map(self._job, self._writers.get(dataset, ())), named and Job(**named)):
                if job:
                    jobs.setdefault(job.job_id, job)
        return Impact(
            level=max(bisect_right(_TABLES_FOR_LEVEL, len(downstream)), bisect_right(_QUERIES_FOR_LEVEL, len(queries))),
            downstream_tables=len(downstream),
            queries=len(queries),
            upstream_jobs=tuple(sorted(jobs.values(), key=lambda job: job.last_run_status != "FAILED")[:_MOST_JOBS]),
            unhealthy_upstream=tuple(name for name in sources if name in self._unhealthy),
        )

    def _link(self, source: str, target: str) -> None:
        self._feeds[source].add(target)
        self._fed_by[target].add(source)

    def _tables(self, nodes: list[str]) -> list[str]:
        return [node for node in nodes if node in self._table_at]

    def _job(self, job: str) -> Job | None:
        """Describe a job by its latest run up to the graph's time."""
        runs = self._runs.get(job)
        if not runs:
            return None
        run = next((run for run in runs if run.event_time <= self.at), None)
        state, url = (run.state, run.url) if run else (None, None)
        return Job(
            job_id=job, workspace_id=runs[0].namespace, job_name=runs[0].name, last_run_status=state, run_page_url=url
        )

    @cached_property
    def _runs(self) -> dict[str, list[Any]]:
        runs = defaultdict(list)
        for row in self._store.rows(lineage_runs.select().order_by(lineage_runs.c.event_time.desc())):
            runs[row.job].append(row)
        return runs

    @cached_property
    def _queries(self) -> dict[str | None, list[tuple[str, datetime]]]:
        queries = defaultdict(list)
        for row in self._store.rows(query_reads.select().where(query_reads.c.read_at > self.at - _QUERY_DAYS)):
            queries[self._name_of.get(row.table_id)].append((row.query_id, row.read_at))
        return queries


def _reach(start: str, edges: dict[str, set[str]]) -> list[str]:
    order, seen = [start], {start}
    for node in order:
        order += (new := sorted(edges.get(node, set()) - seen))
        seen.update(new)
    return order[1:]
