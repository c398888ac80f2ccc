"""Destinations in the format of Databricks' `notification_destinations`."""

from typing import Any

from pydantic import Field

from limno.errors import InvalidInput
from limno.spec.destinations import FIELDS
from limno.spec.model import Model
from limno.workspace.destinations import Destination

# For each of our types: its key under `config`, and its `destination_type`.
_NAMES = {
    "email": ("email", "EMAIL"),
    "slack": ("slack", "SLACK"),
    "pagerduty": ("pagerduty", "PAGERDUTY"),
    "teams": ("microsoft_teams", "MICROSOFT_TEAMS"),
    "webhook": ("generic_webhook", "WEBHOOK"),
}


class Body(Model):
    display_name: str | None = None
    config: dict[str, dict[str, Any]] | None = Field(None, repr=False)
    id: str | None = None  # ignored, like the next
    destination_type: str | None = None


def settings_from(config: dict[str, dict[str, Any]] | None) -> dict[str, Any]:
    """A secret that is left out stays as it is, since a client cannot read it back to send it again."""
    types = {key: kind for kind, (key, _) in _NAMES.items()}
    if not config or len(config) > 1 or not config.keys() <= types.keys():
        raise InvalidInput(f"config must hold exactly one of {', '.join(types)}.", "config")
    [(key, given)] = config.items()
    kind = types[key]
    for name in (name for name in given if name.removesuffix("_set") not in FIELDS[kind]):
        raise InvalidInput(f"config.{key} has no {name[:100]!r}. It takes {', '.join(FIELDS[kind])}.", "config")
    return {name: value for name, value in given.items() if not name.endswith("_set")} | {"type": kind}


def summary(destination: Destination) -> dict[str, Any]:
    return {"id": destination.id, "display_name": destination.name, "destination_type": _NAMES[destination.type][1]}


def destination_info(destination: Destination) -> dict[str, Any]:
    secrets = {f"{name}_set": name in destination.given for name in FIELDS[destination.type]}
    config = {"addresses": destination.addresses} if destination.type == "email" else secrets
    return summary(destination) | {"config": {_NAMES[destination.type][0]: config}}
