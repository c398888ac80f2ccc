"""What the Delta log says has changed since a version."""

from collections.abc import Iterable

import pyarrow as pa

from limno.errors import NotFound
from limno.lake import log
from limno.lake.delta import open_changes, table_metadata
from limno.lake.source import Source
from limno.profiling.labels import Labels, in_groups, read_all


def commits_since(known: str | None, source: Source) -> list[log.Commit] | None:
    """Return the commits after a version as `version_of` gives it, or None where no log tells what happened."""
    version = earlier_version(known, source)
    if source.location is None or version is None:
        return None
    try:
        return list(log.commits(source.location, version, source.version))
    except log.LogCleanedUp:
        return None


def earlier_version(known: str | None, source: Source) -> int | None:
    """Return the number of a version as `version_of` gives it, if it is this table's and not later than `source`."""
    table_id, _, version = (known or "").rpartition("@")
    return int(version) if table_id == source.table_id and int(version) <= (source.version or 0) else None


def files_that_lost_rows(commits: list[log.Commit], known: Iterable[str]) -> set[str]:
    """Return the `known` files whose rows may have been changed or deleted, rather than only moved by OPTIMIZE.

    Rows that came later need no tracking: while no known row leaves a window, any change to it shows in its count.
    """
    origins = {identity: {identity} for identity in known}
    changed: set[str] = set()
    for commit in commits:
        moved: set[str] = set()
        for file in commit.removed:
            (changed if file.data_change else moved).update(origins.pop(file.identity, ()))
        origins |= {
            file.identity: moved | origins.get(file.identity, set()) for file in commit.added if not file.data_change
        }
    return changed


def changed_keys(known: str | None, labels: Labels) -> pa.Array | None:
    """Return the keys in every file of labels that was added or removed since a version, or None if that is lost."""
    table, commits = labels.table, commits_since(known, labels.table)
    if commits is None or table.location is None:
        return None
    files = [file for commit in commits for file in (*commit.added, *commit.removed) if file.data_change]
    try:
        fragments = open_changes(table.location, table_metadata(table.location, table.version), files).fragments
        keys = [labels.key_of(read_all(group, labels.columns_of(1)), 1).unique() for group in in_groups(fragments)]
    except NotFound:  # vacuumed
        return None
    return pa.chunked_array(keys).unique() if keys else pa.nulls(0)
