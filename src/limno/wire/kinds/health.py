"""Health as code: each watched schema under its name, with the options of its tables."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from limno.spec.health import HealthOptions, SchemaHealth
from limno.spec.names import SCHEMA, TABLE, full_name
from limno.wire.kinds import Declaration, Kind


class HealthKind(Kind):
    section = "health"

    def stored(self) -> Mapping[str, SchemaHealth]:
        return {
            watch.name: SchemaHealth(tables={name.rpartition(".")[2]: each for name, each in watch.tables.items()})
            for watch in self.lake.health.list()
        }

    def read(self, key: str, body: dict[str, Any], folder: Path) -> Declaration:
        schema, tables = full_name(key, SCHEMA), {}
        for table, options in SchemaHealth.parse(body).tables.items():
            name = full_name(table if table.lower().startswith(f"{schema}.") else f"{schema}.{table}", TABLE)
            # As they would be stored, so that a column spelt in another case is no change.
            checked = self.lake.health.set(name, reset=True, dry_run=True, **options.model_dump())
            if checked != HealthOptions():
                tables[name.rpartition(".")[2]] = checked
        return schema, SchemaHealth(tables=tables).model_dump()

    def check(self, name: str, settings: dict[str, Any]) -> None:
        self.lake.health.enable(name, dry_run=True)

    def create(self, name: str, settings: dict[str, Any]) -> None:
        self.lake.health.enable(name, scan=False)
        self.update(name, settings)
        self.lake.health.scan(name)

    def update(self, name: str, settings: dict[str, Any]) -> None:
        wanted = {f"{name}.{table}": options for table, options in settings["tables"].items()}
        for table in {*self.lake.health.get(name).tables, *wanted}:
            self.lake.health.set(table, reset=True, **wanted.get(table, {}))

    def delete(self, name: str) -> None:
        self.lake.health.disable(name)
