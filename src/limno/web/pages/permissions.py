"""Who may do what to a catalog, a schema or a table."""

from fastapi import Response

from limno.errors import InvalidInput
from limno.web.explorer import Subject
from limno.web.links import entry_url
from limno.web.routing import Visitor, page_router
from limno.web.visit import Visit
from limno.workspace.access import GRANTABLE, Privilege

router = page_router()


@router.get("/catalog/{name}/permissions")
@router.get("/tables/{name}/permissions")
def permissions_page(name: str, visit: Visitor) -> Response:
    lake, subject = visit.lake, Subject(visit, name, None)
    return subject.page(
        "catalog/permissions.html",
        grants=lake.grants.list(name, inherited=True),
        privileges=[each.value for each in Privilege if each in GRANTABLE[subject.entry.depth]],
        principals={group.name: f"{group.name} (group)" for group in lake.groups.list()}
        | {user.name: user.name for user in lake.users.list()},
    )


@router.post("/permissions/{name}/grant")
def grant(name: str, visit: Visitor) -> Response:
    visit.on_error(permissions_page, name)
    privileges, principal = visit.typed.texts("privileges"), visit.typed.text("principal")
    if not privileges:
        raise InvalidInput("Choose at least one privilege.", "privileges")
    visit.lake.grants.grant(tuple(privileges), name, principal)
    return _back(visit, name, f"Granted {', '.join(privileges)} to {principal}.")


@router.post("/permissions/{name}/revoke")
def revoke(name: str, visit: Visitor) -> Response:
    visit.on_error(permissions_page, name)
    privilege, principal = visit.typed.text("privilege"), visit.typed.text("principal")
    visit.lake.grants.revoke((privilege,), name, principal)
    return _back(visit, name, f"Revoked {privilege} from {principal}.")


@router.post("/permissions/{name}/owner")
def set_owner(name: str, visit: Visitor) -> Response:
    visit.on_error(permissions_page, name)
    visit.lake.grants.set_owner(name, owner := visit.typed.text("owner"))
    return _back(visit, name, f"{owner} now owns {name}.")


def _back(visit: Visit, name: str, message: str) -> Response:
    return visit.redirect(entry_url(name, "permissions"), message)
