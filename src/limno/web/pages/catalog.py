"""The catalog explorer: its tree, its search, and the pages of catalogs and schemas."""

from fastapi import Response

from limno.errors import InvalidInput
from limno.spec.names import CATALOG, TABLE
from limno.web.explorer import Subject, Tree, health_rows
from limno.web.links import entry_url
from limno.web.routing import Visitor, page_router

router = page_router()


@router.get("/catalog")
def explorer(visit: Visitor, q: str = "") -> Response:
    tree = Tree(visit.lake.overview.list())
    found = tree.search(q)
    if q and len(found) == 1:
        return visit.redirect(entry_url(found[0].full_name))
    return visit.page("catalog/search.html", tree=tree, q=q, **health_rows(visit, found))


@router.get("/tree")
def branch(visit: Visitor, within: str = "", q: str = "") -> Response:
    """The inside of one branch, or the tables that match a search."""
    tree = Tree(visit.lake.overview.list(within or None))
    return visit.page("catalog/branch.html", tree=tree, within=within, found=tree.search(q) if q else None)


@router.get("/catalog/{name}")
def container_page(name: str, visit: Visitor) -> Response:
    subject = Subject(visit, name, None)
    if subject.entry.depth == TABLE:
        return visit.redirect(entry_url(subject.name))
    if subject.entry.depth == CATALOG:
        return subject.page("catalog/catalog.html", watched={watch.name for watch in visit.lake.health.list()})
    is_watched = any(watch.name == subject.name for watch in visit.lake.health.list())
    return subject.page(
        "catalog/schema.html", is_watched=is_watched, **health_rows(visit, subject.tree.children(subject.name))
    )


@router.get("/add")
def add_page(visit: Visitor) -> Response:
    visit.lake.require_admin("add data")
    return visit.page("catalog/add.html")


@router.post("/add")
def add_data(visit: Visitor) -> Response:
    visit.on_error(add_page)
    lake, name, location = visit.lake, visit.typed.text("name"), visit.typed.text("location")
    lake.require_admin("add data")
    if not location:
        raise InvalidInput("Say where the files are, as a path on the server or a URI.", "location")
    try:
        is_table = visit.typed.text("kind") == "table"
        added = lake.tables.add(name, location) if is_table else lake.schemas.add(name, location)
    except InvalidInput as error:
        error.field = "name" if name.lower() in str(error).lower() and location not in str(error) else "location"
        raise
    return visit.redirect(entry_url(added.full_name), f"Added {added.full_name}.")
