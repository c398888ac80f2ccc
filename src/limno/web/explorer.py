"""The catalog as a tree, and the frame that the pages of catalogs, schemas and tables share."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from fastapi import Response

from limno.errors import LimnoError
from limno.spec.names import TABLE, parent_of
from limno.web.paging import Paged
from limno.web.visit import Visit
from limno.workspace.access import Privilege
from limno.workspace.overview import Glance
from limno.workspace.tables import Column

MOST_IN_BRANCH = 100  # the schema's own page lists the rest
_FEW = 40  # with no more tables than this, every branch starts open
_KINDS_FIRST = {"catalog": 0, "schema": 0, "table": 0, "view": 0, "output": 1}


class Tree:
    def __init__(self, glances: Sequence[Glance], selected: str = "") -> None:
        self.selected = selected
        self.named = {glance.full_name: glance for glance in glances}
        self.tables = [glance for glance in glances if glance.full_name.count(".") == 2]
        self._children: dict[str, list[Glance]] = defaultdict(list)
        for glance in glances:
            self._children[parent_of(glance.full_name)].append(glance)

    def children(self, name: str) -> list[Glance]:
        return sorted(self._children.get(name, ()), key=lambda glance: _KINDS_FIRST[glance.kind])

    def branch(self, name: str) -> list[Glance]:
        """Return the first children, and the one on the way to the selected entry wherever it stands."""
        children = self.children(name)
        return children[:MOST_IN_BRANCH] + [each for each in children[MOST_IN_BRANCH:] if self._holds_selected(each)]

    def is_open(self, glance: Glance) -> bool:
        if self._holds_selected(glance):
            return True
        if glance.kind == "catalog":
            return glance.full_name != "system" and len(self._children[""]) <= 3
        return len(self.tables) <= _FEW and glance.health is not None

    def search(self, text: str) -> list[Glance]:
        """Return the tables whose full name holds every word, those with the last in their own name first."""
        words = text.lower().split() or [""]
        found = [table for table in self.tables if all(word in table.full_name for word in words)]
        return sorted(
            found, key=lambda table: (_KINDS_FIRST[table.kind], words[-1] not in table.full_name.rpartition(".")[2])
        )

    def _holds_selected(self, glance: Glance) -> bool:
        return f"{self.selected}.".startswith(f"{glance.full_name}.")


def health_rows(visit: Visit, tables: Sequence[Glance]) -> dict[str, Any]:
    """Return what `parts/health_table.html` shows of one page of these tables."""
    paged = Paged(tables, visit)
    reports = visit.lake.overview.reports([table.id for table in paged.items])
    return {"paged": paged, "verdicts": {report.table_id: report.verdict for report in reports}}


class Subject:
    """The catalog, schema or table that a page is about, and what the visitor may do with it."""

    def __init__(self, visit: Visit, name: str, depth: int | None = TABLE) -> None:
        self._visit = visit
        access = visit.lake.access()
        self.entry = access.get(name, depth)
        self.name = self.entry.full_name
        self.may_read = access.allows(self.entry, Privilege.SELECT)
        self.may_manage = access.allows(self.entry, Privilege.MANAGE)
        self.tree = Tree(visit.lake.overview.list(self.entry.id if self.entry.folder else None), self.name)
        self.glance = self.tree.named[self.name]

    def columns(self) -> tuple[Sequence[Column], LimnoError | None]:
        """Return a table's columns, or why they cannot be read: the rest of its pages must still open."""
        try:
            return self._visit.lake.tables.columns(self.entry.id), None
        except LimnoError as error:
            return (), error

    def page(self, template: str, **context: Any) -> Response:
        incidents = self._visit.lake.incidents.list(self.entry.id) if self.glance.health == "Unhealthy" else ()
        return self._visit.page(template, subject=self, tree=self.tree, incidents=incidents, **context)
