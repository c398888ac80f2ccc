"""The Delta table of a monitor's findings. Judged windows are swapped in one commit, and small files are merged."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from limno.findings.table import SCHEMA, as_table, from_table
from limno.lake import log
from limno.lake.delta import open_delta
from limno.lake.source import Fragment, Location
from limno.lake.upkeep import tidy
from limno.lake.writing import commit, write_file
from limno.spec.findings import Finding

Since = dict[str | None, datetime]  # by granularity
_SMALL_FILE = 1024  # rows
_REPLACED_FILES_STAY = timedelta(minutes=20)  # longer than any query may run


def create(location: Location) -> None:
    if not log.is_delta(location):
        commit(location, SCHEMA)


def read(location: Location, since: datetime | None) -> list[Finding]:
    """Return the findings of windows that end after `since`, and of a snapshot taken at that instant."""
    files = open_delta(location).fragments if log.is_delta(location) else ()
    found = [each for file in files if since is None or _reaches(file, since) for each in _findings_in(file)]
    return [each for each in found if since is None or each.window.end > since or each.window.start >= since]


def replace(location: Location, since: Since | None, findings: Sequence[Finding]) -> list[Finding]:
    """Put these in the place of the findings of windows that end after `since`, or of all. Return what they replace."""
    table = open_delta(location)
    files = [file for file in table.fragments if since is None or _reaches(file, min(since.values()))]
    kept: list[Finding] = []
    replaced: list[Finding] = []
    for finding in (each for file in files for each in _findings_in(file)):
        goes = since is None or (finding.granularity in since and finding.window.end > since[finding.granularity])
        (replaced if goes else kept).append(finding)
    if set(replaced) != set(findings):
        small = [file for file in table.fragments if file.rows < _SMALL_FILE and file not in files]
        rows = [*(each for file in small for each in _findings_in(file)), *kept, *findings]
        rows.sort(key=lambda each: each.window.end)
        # Old windows go into a file of their own, which later refreshes leave alone.
        parts = (rows[: -_SMALL_FILE // 2], rows[-_SMALL_FILE // 2 :]) if len(rows) >= 2 * _SMALL_FILE else (rows,)
        added = [write_file(location, as_table(part)) for part in parts if part]
        removed = {getattr(file, "identity", "") for file in (*files, *small)}
        commit(location, SCHEMA, added, removed, read_version=table.version)
        tidy(location, _REPLACED_FILES_STAY)
    return replaced


def _reaches(file: Fragment, time: datetime) -> bool:
    ends = file.bounds(("window", "end"))
    return ends is None or bool(ends.high >= time)


def _findings_in(file: Fragment) -> list[Finding]:
    return from_table(file.read(SCHEMA.names))
