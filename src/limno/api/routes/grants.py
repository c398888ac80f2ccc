"""`w.grants`."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query
from pydantic import BaseModel, BeforeValidator, Field

from limno.api.paging import Page
from limno.api.parameters import Caller, Json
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


class _Listing(BaseModel):
    principal: str | None = None
    max_results: int = Field(0, ge=0, description="0 lists them all.")
    page_size: int = Field(0, ge=0, description="The same, by its newer name.")
    page_token: str = ""

    def page_of(self, found: list[Json]) -> Json:
        # `grants.get` follows no token, so by default a page holds them all.
        page = Page(self.max_results or self.page_size, self.page_token, most=len(found) + 1)
        return page.of("privilege_assignments", found, lambda each: each["principal"], lambda each: each)


Listing = Annotated[_Listing, Query()]


@router.get("/permissions" + _OBJECT)
@router.get("/privilege-assignments" + _OBJECT)
def list_grants(securable_type: Kind, full_name: str, lake: Caller, listing: Listing) -> Json:
    """Managers see everyone's grants, and others their own."""
    entry = lake.access().get(full_name, _DEPTHS[securable_type])
    return listing.page_of(assignments(lake.grants.list(entry.id, principal=listing.principal)))


@router.get("/effective-permissions" + _OBJECT)
@router.get("/effective-privilege-assignments" + _OBJECT)
def list_effective_grants(securable_type: Kind, full_name: str, lake: Caller, listing: Listing) -> Json:
    """The same, with the grants that come from the schema and the catalog."""
    entry = lake.access().get(full_name, _DEPTHS[securable_type])
    grants = lake.grants.list(entry.id, principal=listing.principal, inherited=True)
    return listing.page_of(assignments(grants, entry.full_name))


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
