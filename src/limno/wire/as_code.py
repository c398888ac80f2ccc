"""Make the workspace match a file, and write the file that matches the workspace."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import yaml

from limno.errors import InvalidInput, LimnoError, suggest
from limno.spec.documents import read_yaml
from limno.wire import bundle
from limno.wire.bundle import Bundle, mapping
from limno.wire.kinds import Declaration, Kind, all_kinds
from limno.workspace.session import Lake

VERSION = 1


@dataclass(frozen=True)
class Change:
    kind: str
    name: str
    action: str  # create, update, delete or keep
    settings: tuple[str, ...] = ()  # those that an update changes
    make: Callable[[], None] = field(default=lambda: None, repr=False)
    needs_scheduler: bool = False


def plan(
    lake: Lake, path: Path, *, prune: bool = False, target: str | None = None, variables: Mapping[str, str] = {}
) -> list[Change]:
    """Check a file of Limno's, or an asset bundle, and return the changes that it asks for, in the order to make them.

    With `prune`, what the file leaves out is deleted, but only of the kinds that it has a section for.
    """
    changes: list[Change] = []
    deletions: list[Change] = []
    for kind, items, read in _sections(lake, path, target, variables):
        stored, declared = kind.stored(), set()
        for key, body in items.items():
            with _blaming(f"{path}: {kind.section}: {key}"):
                name, settings = read(key, mapping(body, "It"))
                if name in declared:
                    raise InvalidInput(f"{name} is declared twice.")
                declared.add(name)
                changes.append(_change(kind, name, settings, stored[name].model_dump() if name in stored else None))
        unwanted = sorted(stored.keys() - declared) if prune else ()
        deletions[:0] = [Change(kind.section, name, "delete", make=partial(kind.delete, name)) for name in unwanted]
    return changes + deletions


def export(lake: Lake) -> str:
    document: dict[str, Any] = {"version": VERSION}
    for kind in all_kinds(lake):
        if stored := kind.stored():
            document[kind.section] = {
                name: stored[name].model_dump(mode="json", exclude_defaults=True) for name in stored
            }
    return yaml.safe_dump(document, sort_keys=False, allow_unicode=True, width=120)


def _sections(
    lake: Lake, path: Path, target: str | None, variables: Mapping[str, str]
) -> Iterator[tuple[Kind, dict[str, Any], Callable[[str, dict[str, Any]], Declaration]]]:
    document, kinds = mapping(read_yaml(path), str(path)), all_kinds(lake)
    if document.keys() & bundle.KEYS and not any(kind.section in document for kind in kinds):
        resolved = Bundle(document, path.parent, lake.users.me().name, target, variables)
        for kind in kinds:
            if kind.bundle_section and (items := resolved.resources(kind.bundle_section)) is not None:
                yield kind, items, kind.read_bundle
        return
    if (version := document.pop("version", VERSION)) != VERSION:
        raise InvalidInput(f"{path} has version {version!r}, and this Limno reads version {VERSION}. Upgrade Limno.")
    sections = [kind.section for kind in kinds]
    for key in (key for key in document if key not in sections):
        raise InvalidInput(f"{path} has an unknown section {key!r}. {suggest(key, sections, 'Sections')}")
    for kind in (kind for kind in kinds if kind.section in document):
        yield kind, mapping(document[kind.section], kind.section), partial(kind.read, folder=path.parent)


def _change(kind: Kind, name: str, settings: dict[str, Any], old: dict[str, Any] | None) -> Change:
    if old is None:
        kind.check(name, settings)
        return Change(kind.section, name, "create", (), partial(kind.create, name, settings), _is_timed(kind, settings))
    if not (changed := {key: value for key, value in settings.items() if value != old[key]}):
        return Change(kind.section, name, "keep")
    kind.check(name, settings)
    make = partial(kind.update, name, settings)
    return Change(kind.section, name, "update", tuple(changed), make, _is_timed(kind, settings))


def _is_timed(kind: Kind, settings: dict[str, Any]) -> bool:
    schedule = settings.get("schedule")
    return bool(kind.section == "health" or settings.get("refresh_on_commit") or (schedule and not schedule["paused"]))


@contextmanager
def _blaming(place: str) -> Iterator[None]:
    try:
        yield
    except LimnoError as error:
        error.args = (f"{place}: {error}",)
        raise
