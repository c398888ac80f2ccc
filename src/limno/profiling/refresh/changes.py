"""What the Delta log says has changed since a version."""

from collections.abc import Iterable

from limno.lake import log
from limno.lake.source import Source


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
