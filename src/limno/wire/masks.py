"""Update masks: dotted paths, comma-separated, that say which parts of a body count."""

from collections.abc import Mapping
from copy import deepcopy
from typing import Any, get_args, get_origin

from pydantic import BaseModel

from limno.errors import InvalidInput, suggest

_FIELD = "update_mask"


def masked(old: Mapping[str, Any], body: Mapping[str, Any], mask: str, model: type[BaseModel]) -> dict[str, Any]:
    """Return `old` with the masked fields taken from `body`. One that the body lacks is cleared; `*` takes all."""
    if not (paths := [path.strip() for path in mask.split(",") if path.strip()]):
        raise InvalidInput("update_mask is empty. List the fields to change, or write * for all.", _FIELD)
    if "*" in paths:
        return dict(body)
    new = deepcopy(dict(old))
    for path in dict.fromkeys(paths):
        _check(path, model)
        _take(new, body, path.split("."))
    return new


def _take(new: dict[str, Any], body: Any, path: list[str]) -> None:
    name, *rest = path
    if not isinstance(body, Mapping | None):
        raise InvalidInput(f"The body must have an object around {name!r}.", name)
    value = (body or {}).get(name)
    if not rest:
        new.pop(name, None)
        new.update({} if value is None else {name: value})
    elif value is not None or name in new:
        if not isinstance(new.get(name), dict):
            new[name] = {}
        _take(new[name], value, rest)


def _check(path: str, model: type[BaseModel] | None) -> None:
    for name in path.split("."):
        fields = model.model_fields if model else {}
        if name not in fields:
            hint = suggest(name[:100], fields, "Fields")
            raise InvalidInput(f"update_mask names {path[:300]!r}, but there is no {name[:100]!r}. {hint}", _FIELD)
        model = _model_in(fields[name].annotation)


def _model_in(annotation: Any) -> type[BaseModel] | None:
    """Look through `| None`, but not into lists, whose items have no paths."""
    options = get_args(annotation) if type(None) in get_args(annotation) else (annotation,)
    return next((o for o in options if not get_origin(o) and isinstance(o, type) and issubclass(o, BaseModel)), None)
