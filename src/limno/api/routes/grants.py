"""`w.grants`."""

from typing import Annotated, Literal

from fastapi import APIRouter
from pydantic import BeforeValidator, Field

from limno.api.paging import Page
from limno.api.parameters import Caller, Json, PageSize
from limno.spec.model import Model
from limno.spec.names import KINDS
from limno.wire.catalog import assignments
from limno.workspace.access import Privilege

router = APIRouter(prefix="/api/2.1/unity-catalog", tags=["Users and grants"])

_DEPTHS = {kind: depth for depth, kind in KINDS.items()}
_OBJECT = "/{securable_type}/{full_name}"

# Given its own enum, the SDK sends the text `SecurableType.TABLE`.
Kind = Annotated[Literal["catalog", "schema", "table"], BeforeValidator(lambda text: text.lower().rpartition(".")[2])]


class PermissionsChange(Model):
    principal: str
    add: list[str] = Field(default_factory=list)
    remove: list[str] = Field(default_factory=list)


class PermissionsChanges(Model):
    changes: list[PermissionsChange] = Field(default_factory=list, max_length=1000)
    omit_permissions_in_response: bool = False


@router.get("/permissions" + _OBJECT)
@router.get("/privilege-assignments" + _OBJECT)
def list_grants(
    securable_type: Kind,
    full_name: str,
    lake: Caller,
    principal: str | None = None,
    max_results: PageSize = 0,
    page_size: PageSize = 0,
    page_token: str = "",
) -> Json:
    """Managers see everyone's grants, and others their own."""
    entry = lake.access().get(full_name, _DEPTHS[securable_type])
    return _page(assignments(lake.grants.list(entry.id, principal=principal)), max_results or page_size, page_token)


@router.get("/effective-permissions" + _OBJECT)
@router.get("/effective-privilege-assignments" + _OBJECT)
def list_effective_grants(
    securable_type: Kind,
    full_name: str,
    lake: Caller,
    principal: str | None = None,
    max_results: PageSize = 0,
    page_size: PageSize = 0,
    page_token: str = "",
) -> Json:
    """The same, with the grants that come from the schema and the catalog."""
    entry = lake.access().get(full_name, _DEPTHS[securable_type])
    grants = lake.grants.list(entry.id, principal=principal, inherited=True)
    return _page(assignments(grants, entry.full_name), max_results or page_size, page_token)


@router.patch("/permissions" + _OBJECT)
def update_grants(securable_type: Kind, full_name: str, body: PermissionsChanges, lake: Caller) -> Json:
    """Make all the changes or none."""
    entry = lake.access().get(full_name, _DEPTHS[securable_type], Privilege.MANAGE)
    with lake.workspace.store.writing():
        for change in body.changes:
            lake.grants.revoke(tuple(change.remove), entry.id, change.principal)
            if change.add:
                lake.grants.grant(tuple(change.add), entry.id, change.principal)
    if body.omit_permissions_in_response or not lake.access().allows(entry):
        return {}
    return {"privilege_assignments": assignments(lake.grants.list(entry.id))}


def _page(found: list[Json], size: int, token: str) -> Json:
    # `grants.get` follows no token, so by default a page holds them all.
    page = Page(size, token, most=len(found) + 1)
    return page.of("privilege_assignments", found, lambda each: each["principal"], lambda each: each)
