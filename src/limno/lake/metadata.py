"""A Delta table's description of itself: its id, columns and properties."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pyarrow as pa

from limno.errors import InvalidInput
from limno.lake.conform import FIELD_ID
from limno.lake.types import from_json


@dataclass(frozen=True)
class TableMetadata:
    id: str
    schema_json: str
    partition_columns: Sequence[str]
    properties: Mapping[str, str]

    @classmethod
    def from_action(cls, action: Mapping[str, Any]) -> "TableMetadata":
        partition_columns, properties = action.get("partitionColumns") or [], action.get("configuration") or {}
        return cls(action["id"], action.get("schemaString") or "", partition_columns, properties)

    @cached_property
    def schema(self) -> pa.Schema:
        return pa.schema(from_json(json.loads(self.schema_json)) if self.schema_json else [])

    @cached_property
    def mapped(self) -> pa.Schema | None:
        """The schema with the names or ids that files use for its fields, if they are not the fields' own."""
        mode = self.properties.get("delta.columnMapping.mode", "none").lower()
        if mode == "none":
            return None
        if mode not in ("name", "id"):
            raise InvalidInput(f"Limno does not know the Delta column mapping mode {mode!r}.")
        unused = FIELD_ID.decode() if mode == "name" else None
        tree = json.loads(self.schema_json, object_pairs_hook=lambda pairs: {k: v for k, v in pairs if k != unused})
        return pa.schema(from_json(tree, keep_metadata=True))

    @property
    def stored(self) -> pa.Schema:
        """The schema to look up physical names in."""
        return self.schema if self.mapped is None else self.mapped
