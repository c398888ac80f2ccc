"""A table's columns, history and lineage."""

from typing import Annotated

from fastapi import Query, Response

from limno.sql.names import quote_name
from limno.web.explorer import Subject
from limno.web.paging import PAGE_SIZE
from limno.web.routing import Visitor, page_router

router = page_router()


@router.get("/tables/{name}")
def table_page(name: str, visit: Visitor) -> Response:
    subject = Subject(visit, name)
    columns, failure = subject.columns()
    parts = (part if part.isidentifier() and part.isascii() else quote_name(part) for part in subject.name.split("."))
    sample = f"SELECT *\nFROM {'.'.join(parts)}\nLIMIT 100"
    return subject.page("tables/overview.html", columns=columns, failure=failure, sample=sample)


@router.get("/tables/{name}/history")
def history_page(name: str, visit: Visitor, before: Annotated[int | None, Query(ge=0)] = None) -> Response:
    commits = visit.lake.commits.list(name, limit=PAGE_SIZE + 1, before=before)
    has_older = len(commits) > PAGE_SIZE
    return Subject(visit, name).page(
        "tables/history.html", commits=commits[:PAGE_SIZE], before=before, has_older=has_older
    )


@router.get("/tables/{name}/lineage")
def lineage_page(name: str, visit: Visitor) -> Response:
    return Subject(visit, name).page("tables/lineage.html", lineage=visit.lake.lineage.get(name))
