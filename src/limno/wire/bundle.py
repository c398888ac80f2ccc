"""A Databricks asset bundle's resources, with its includes, one target's overrides and its variables resolved."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from limno.errors import InvalidInput, LimitExceeded, suggest
from limno.spec.documents import MAX_VALUES, read_yaml

KEYS = {"bundle", "resources", "include", "targets", "variables"}

_REFERENCE = re.compile(r"\$\{([^${}]+)\}")
_MAX_DEPTH = 30  # of references to references


def mapping(value: Any, what: str) -> dict[str, Any]:
    if not isinstance(value, dict | None) or not all(isinstance(key, str) for key in value or ()):
        raise InvalidInput(f"{what} must be a mapping from names to values.")
    return value or {}


class Bundle:
    def __init__(
        self, document: dict[str, Any], folder: Path, user: str, target: str | None, variables: Mapping[str, str]
    ) -> None:
        for path in _included(document.get("include") or [], folder):
            document = _merged(document, mapping(read_yaml(path), str(path)))
        target, overrides = _choose(mapping(document.get("targets"), "targets"), target)
        document = _merged(document, {key: value for key, value in overrides.items() if key != "variables"})
        declared = mapping(document.get("variables"), "variables") | mapping(overrides.get("variables"), "variables")
        values = {name: _default(value) for name, value in declared.items()}
        values |= {name[11:]: value for name, value in os.environ.items() if name.startswith("BUNDLE_VAR_")}
        identity = {"current_user": {"userName": user, "short_name": user.partition("@")[0]}}
        known = {"bundle": {"target": target}, "workspace": identity}
        self._scope = _merged(document, known) | {"var": values | dict(variables)}
        self._budget = MAX_VALUES

    def resources(self, section: str) -> dict[str, Any] | None:
        """Return one kind's resources, or None if the bundle has no such section. Other kinds are not resolved."""
        resources = mapping(self._scope.get("resources"), "resources")
        if section not in resources:
            return None
        items = {
            key: mapping(self._resolved(body, 0), key) for key, body in mapping(resources[section], section).items()
        }
        if self._scope.get("mode") == "development" and section == "quality_monitors":  # as Databricks deploys them
            return {key: body | {"schedule": None} for key, body in items.items()}
        return items

    def _resolved(self, value: Any, depth: int) -> Any:
        self._budget -= 1 + len(value) // 100 if isinstance(value, str) else 1
        if depth > _MAX_DEPTH or self._budget < 0:
            raise LimitExceeded("The bundle's variables refer to each other in a circle, or expand too far.")
        if isinstance(value, dict):
            return {key: self._resolved(item, depth) for key, item in value.items()}
        if isinstance(value, list):
            return [self._resolved(item, depth) for item in value]
        if not isinstance(value, str):
            return value
        if whole := _REFERENCE.fullmatch(value):  # alone, a reference may stand for a list or a mapping
            return self._resolved(self._look_up(whole[1]), depth + 1)
        return _REFERENCE.sub(lambda match: str(self._resolved(self._look_up(match[1]), depth + 1)), value)

    def _look_up(self, path: str) -> Any:
        value: Any = self._scope
        for key in path.split("."):
            value = value.get(key) if isinstance(value, dict) else None
        if value is None:
            fixes = {
                "var": f"Pass --var {path[4:]}=VALUE.",
                "bundle": "Pass --target, or apply the bundle's main file.",
            }
            raise InvalidInput(f"${{{path}}} has no value. {fixes.get(path.partition('.')[0], 'Write the value out.')}")
        return value


def _included(patterns: Any, folder: Path) -> list[Path]:
    if not isinstance(patterns, list) or not all(isinstance(pattern, str) for pattern in patterns):
        raise InvalidInput("include must be a list of file names or patterns.")
    paths = []
    for pattern in patterns:
        whole = (folder / pattern).absolute()
        paths += sorted(Path(whole.anchor).glob(str(whole.relative_to(whole.anchor)))) if "*" in pattern else [whole]
    return paths


def _choose(targets: dict[str, Any], name: str | None) -> tuple[str | None, dict[str, Any]]:
    if not targets:
        return name, {}
    marks = {key: str(mapping(body, key).get("default")).lower() for key, body in targets.items()}
    defaults = [key for key, mark in marks.items() if len(targets) == 1 or mark in ("true", "yes", "on")]
    name = name or next(iter(defaults), None)
    if name is None or name not in targets:
        raise InvalidInput(f"Name one of the bundle's targets with --target. {suggest(name or '', targets, 'Targets')}")
    return name, mapping(targets[name], name)


def _default(declaration: Any) -> Any:
    is_described = isinstance(declaration, dict) and declaration.keys() <= {"default", "description", "type", "lookup"}
    return declaration.get("default") if is_described else declaration


def _merged(base: dict[str, Any], overrides: dict[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in overrides.items():
        are_mappings = isinstance(value, dict) and isinstance(base.get(key), dict)
        merged[key] = _merged(base[key], value) if are_mappings else value
    return merged
