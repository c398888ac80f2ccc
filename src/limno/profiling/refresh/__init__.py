"""Bringing a monitor's metric tables up to date, recomputing only what the Delta log says has changed.

The caller must be the only writer. What a refresh is about to change is recorded first and its checkpoint last, so
one that is killed at any point is completed by the next.
"""

from limno.lake import log
from limno.lake.writing import commit
from limno.profiling.executor import Progress
from limno.profiling.refresh import checkpoint
from limno.profiling.refresh.job import RefreshJob, RefreshReport

__all__ = ["RefreshJob", "RefreshReport", "create_tables", "refresh"]


def create_tables(job: RefreshJob) -> None:
    """Make the two metric tables, empty, unless they exist."""
    if not (log.is_delta(job.profile_table) and log.is_delta(job.drift_table)):
        recipe = job.bound()[0]
        for table, schema in ((job.profile_table, recipe.profile_schema), (job.drift_table, recipe.drift_schema)):
            if not log.is_delta(table):
                commit(table, schema)


def refresh(job: RefreshJob, progress: Progress | None = None) -> RefreshReport:
    create_tables(job)
    last = checkpoint.load(job)
    if last.is_current(job):
        message = f"Nothing has changed since version {job.source.version}, so nothing was read."
        return RefreshReport(" ".join([message, *last.left_out]), 0, 0, 0, job.source.version)

    # Only now the engine, which takes longer to load than all of the above takes to run.
    from limno.profiling.refresh.run import running
    from limno.profiling.refresh.series import refresh_series
    from limno.profiling.refresh.snapshots import refresh_snapshot

    with running(job, last, progress) as run:
        return refresh_series(run) if job.spec.time else refresh_snapshot(run)
