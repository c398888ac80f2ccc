"""Refreshing a snapshot: one more window whenever the table has changed, compared with the one before."""

from dataclasses import replace

import numpy as np

from limno.errors import InvalidInput
from limno.lake.delta import open_delta
from limno.profiling.census import ENTRY
from limno.profiling.clock import NO_TIME, instant_of, time_of
from limno.profiling.output import Produced
from limno.profiling.refresh import changes, stored
from limno.profiling.refresh.checkpoint import Pending
from limno.profiling.refresh.job import RefreshReport
from limno.profiling.refresh.publish import Swap
from limno.profiling.refresh.run import Run
from limno.profiling.rounds import Computed
from limno.profiling.spans import Span
from limno.profiling.tasks import Keep


def refresh_snapshot(run: Run) -> RefreshReport:
    """First finish an interrupted snapshot, at its own instant and version."""
    job, pending = run.job, run.pending
    version = changes.earlier_version(pending.snapshot_source, job.source)
    if job.source.location and version not in (None, job.source.version):
        try:
            earlier = _take(run.again(replace(job, source=open_delta(job.source.location, version))))
        except InvalidInput:  # its files or commits have been cleaned up since
            return _take(run)
        latest = _take(run.again(replace(job, full=False, purge=False)))
        return replace(
            latest, windows=earlier.windows + latest.windows, changed_from=earlier.changed_from or latest.changed_from
        )
    return _take(run)


def _take(run: Run) -> RefreshReport:
    job, last, pending = run.job, run.last, run.pending
    run.prepare_baseline()
    has_previous = last.snapshot_instant is not None and not run.purge
    commits = changes.commits_since(last.source, job.source) if last.has_labels_of(job) else None
    is_unchanged = has_previous and commits is not None and not any(commit.changes_data for commit in commits)
    if is_unchanged and not (run.everything or run.has_new_baseline or last.pending):
        return _finish(run, None, f"No data has changed since the snapshot of {_when(last.snapshot_instant)}.")

    is_retry = pending.snapshot_source == run.next.source
    instant = max(instant_of(job.now), (last.snapshot_instant or NO_TIME) + 1)
    instant = pending.snapshot_instant if is_retry and pending.snapshot_instant else instant
    unsettled = {*pending.windows.get("", ()), instant}
    run.record_intent(
        Pending(windows={"": sorted(unsettled)}, snapshot_instant=instant, snapshot_source=run.next.source)
    )
    if not is_unchanged:
        computed = _compute(run, instant, last.snapshot_file if has_previous else None)
        # With no log to tell, as for a view, the figures do. Under new settings they differ anyway.
        is_unchanged = has_previous and commits is None and run.next.snapshot_digest == last.snapshot_digest
    if is_unchanged:
        assert last.snapshot_instant is not None
        instant, is_stale = last.snapshot_instant, run.everything or run.has_new_baseline
        computed = _compute(run, instant, None) if is_stale else Computed(Produced(), Produced())
        run.next.snapshot_file = run.next.snapshot_file if is_stale else last.snapshot_file
        unsettled |= {instant} if is_stale else set()
    run.next.snapshot_instant = instant
    expired = run.history(run.stored_windows().ledgers, continued=()) if run.everything else {}
    if run.everything:  # the monitor may have been a time series until now
        run.next.windows_file = stored.save(stored.Windows([], np.empty(0, ENTRY), expired).parts(), job.state_folder)
    swap = Swap(
        {None: np.array(sorted(unsettled))}, expired={name: ledger["start"] for name, ledger in expired.items()}
    )
    run.publish(computed, swap, replace(swap, spared_snapshot=instant if is_unchanged else None))
    if instant not in unsettled:
        return _finish(run, None, f"{run.what_was_read()} No data has changed since the snapshot of {_when(instant)}.")
    return _finish(
        run,
        instant,
        f"{run.what_was_read()} {'Recomputed' if is_unchanged else 'Took'} the snapshot of {_when(instant)}.",
    )


def _compute(run: Run, instant: int, previous_file: str | None) -> Computed:
    computed = run.compute([Span.whole(run.job.source.fragments, instant)], previous_file, Keep.THINNED)
    run.next.snapshot_file, run.next.snapshot_digest = run.save(computed)
    return computed


def _finish(run: Run, instant: int | None, message: str) -> RefreshReport:
    run.finish()
    changed_from = None if instant is None else time_of(NO_TIME if run.purge else instant)
    return RefreshReport(
        message, int(instant is not None), *run.rows_and_bytes_read, run.job.source.version, changed_from
    )


def _when(instant: int | None) -> str:
    return f"{time_of(instant or 0):%Y-%m-%d %H:%M:%S} UTC"
