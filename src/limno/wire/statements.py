"""SQL statements in the format of Databricks' `statement_execution`."""

import re
from typing import Any, Literal, NamedTuple, Self

from pydantic import Field, model_validator

from limno.errors import InvalidInput
from limno.spec.model import Model
from limno.workspace.session import Workspace


class StatementParameter(Model):
    name: str
    value: str | None = None
    type: str | None = None


class StatementRequest(Model, coerce_numbers_to_str=True):
    statement: str
    warehouse_id: str | None = Field(None, description="Any, or none: there is one warehouse.")
    catalog: str | None = None
    schema_name: str | None = Field(None, alias="schema")
    parameters: list[StatementParameter] = Field(default_factory=list)
    row_limit: int | None = Field(None, ge=0, lt=2**62)
    byte_limit: int | None = Field(None, ge=0)
    query_tags: Any = None
    disposition: Literal["INLINE", "EXTERNAL_LINKS"] = "INLINE"
    format: Literal["JSON_ARRAY", "ARROW_STREAM", "CSV"] = "JSON_ARRAY"
    wait_timeout: str = "10s"
    on_wait_timeout: Literal["CONTINUE", "CANCEL"] = "CONTINUE"

    @model_validator(mode="before")
    @classmethod
    def _offer_nearest_key(cls, values: Any) -> Any:
        return values  # `schema` is a key but not a field; pydantic itself refuses unknown keys

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not re.fullmatch(r"(0|[5-9]|[1-4][0-9]|50)s", self.wait_timeout):
            raise InvalidInput("wait_timeout is 0s, to return at once, or from 5s to 50s.", "wait_timeout")
        if self.disposition == "INLINE" and self.format != "JSON_ARRAY":
            raise InvalidInput(f"The format {self.format} needs the disposition EXTERNAL_LINKS.", "format")
        return self

    @property
    def wait_seconds(self) -> int:
        return int(self.wait_timeout[:-1])


class StatementResult(NamedTuple):
    """A result is always one chunk, so that a script that reads only the first misses nothing."""

    manifest: dict[str, Any]
    rows: int
    content: bytes  # in the format asked for


def execute(workspace: Workspace, principal_id: int, request: StatementRequest) -> StatementResult:
    """Run a statement and encode its result. This belongs in a query's process, since both take a while."""
    from limno.sql.queries import Parameter
    from limno.wire import results

    table = workspace.acting_as(principal_id).statements.execute(
        request.statement,
        {each.name: Parameter(each.value, each.type) for each in request.parameters},
        catalog=request.catalog or "main",
        schema=request.schema_name or "default",
        limit=None if request.row_limit is None else request.row_limit + 1,
    )
    kept = results.within(table.slice(0, request.row_limit), request.byte_limit, request.disposition)
    content = results.ENCODERS[request.format](kept)
    manifest = {
        "format": request.format,
        "schema": {"column_count": table.num_columns, "columns": results.columns_of(table.schema)},
        "total_row_count": len(kept),
        "total_byte_count": len(content),
        "total_chunk_count": min(len(kept), 1),
        "chunks": [chunk_info(len(kept), content)] if len(kept) else [],
        "truncated": len(kept) < len(table),
    }
    return StatementResult(manifest, len(kept), content)


def chunk_info(rows: int, content: bytes) -> dict[str, Any]:
    return {"chunk_index": 0, "row_offset": 0, "row_count": rows, "byte_count": len(content)}
