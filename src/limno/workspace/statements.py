"""Running one read-only Spark SQL query."""

from typing import Any

import pyarrow as pa
from pydantic import NonNegativeInt

from limno.sql.queries import parse_query
from limno.workspace.querying import Reader
from limno.workspace.reads import record_query
from limno.workspace.resource import Resource, operation


class Statements(Resource):
    @operation
    def run(
        self,
        query: str,
        parameters: dict[str, Any] | None = None,
        *,
        catalog: str = "main",
        schema: str = "default",
        limit: NonNegativeInt | None = None,
        timezone: str = "UTC",
    ) -> pa.Table:
        """`:name` in the query stands for a parameter. Short table names are looked up in `catalog` and `schema`."""
        return self.execute(query, parameters, catalog=catalog, schema=schema, limit=limit, timezone=timezone)

    def execute(
        self,
        query: str,
        parameters: dict[str, Any] | None = None,
        *,
        catalog: str = "main",
        schema: str = "default",
        limit: int | None = None,
        for_lineage: bool = True,
        **options: Any,
    ) -> pa.Table:
        """`run` for callers in this process, who can also pass what `Query.run` takes."""
        reader = Reader(self.lake)
        result = reader.run(parse_query(query, catalog, schema), parameters, limit, **options)
        if for_lineage and reader.table_ids:
            record_query(self.store, self.principal.id, reader.table_ids)
        return result
