"""Routing rules as code, each under its catalog, schema or table, or under `*`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from limno.spec.incidents import RouteSpec
from limno.spec.names import full_name
from limno.wire.kinds import Declaration, Kind


class RouteKind(Kind):
    section = "routes"

    def stored(self) -> Mapping[str, RouteSpec]:
        return {each.scope: RouteSpec(notify=each.notify, severity=each.severity) for each in self.lake.routes.list()}

    def read(self, key: str, body: dict[str, Any], folder: Path) -> Declaration:
        spec = RouteSpec.parse(body)
        names = tuple(each.name for each in self.lake.destinations.look_up(spec.notify))
        return key if key == "*" else full_name(key.removesuffix(".*")), spec.model_dump() | {"notify": names}

    def check(self, name: str, settings: dict[str, Any]) -> None:
        self.lake.routes.set(name, dry_run=True, **settings)

    def create(self, name: str, settings: dict[str, Any]) -> None:
        self.lake.routes.set(name, **settings)

    update = create

    def delete(self, name: str) -> None:
        self.lake.routes.delete(name)
