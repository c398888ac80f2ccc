"""Users and groups."""

from fastapi import Response

from limno.web.paging import Paged
from limno.web.routing import Visitor, page_router
from limno.web.visit import Visit

router = page_router()


@router.get("/users")
def user_list(visit: Visitor) -> Response:
    return visit.page("settings/users.html", paged=Paged(visit.lake.users.list(), visit))


@router.post("/users")
def add_user(visit: Visitor) -> Response:
    visit.on_error(user_list)
    typed = visit.typed
    user = visit.lake.users.create(typed.text("name"), email=typed.text("email") or None, admin="admin" in typed)
    return visit.redirect("/users", f"Added {user.name}. They need a token to sign in.")


@router.get("/users/{name}")
def user_page(name: str, visit: Visitor) -> Response:
    visit.lake.require_admin("change users")
    return visit.page("settings/principal.html", kind="users", who=visit.lake.users.get(name), users=_names(visit))


@router.post("/users/{name}")
def update_user(name: str, visit: Visitor) -> Response:
    visit.on_error(user_page, name)
    visit.lake.users.update(name, email=visit.typed.text("email"), admin="admin" in visit.typed)
    return visit.redirect("/users", "Saved.")


@router.post("/users/{name}/delete")
def delete_user(name: str, visit: Visitor) -> Response:
    visit.on_error(user_page, name)
    visit.lake.users.delete(name, give_to=visit.typed.choice("give_to"))
    return visit.redirect("/users", f"Deleted {name}.")


@router.get("/groups")
def group_list(visit: Visitor) -> Response:
    return visit.page("settings/groups.html", groups=visit.lake.groups.list(), users=_names(visit))


@router.post("/groups")
def add_group(visit: Visitor) -> Response:
    visit.on_error(group_list)
    group = visit.lake.groups.create(visit.typed.text("name"), visit.typed.texts("members"))
    return visit.redirect("/groups", f"Added {group.name}.")


@router.get("/groups/{name}")
def group_page(name: str, visit: Visitor) -> Response:
    visit.lake.require_admin("change groups")
    return visit.page("settings/principal.html", kind="groups", who=visit.lake.groups.get(name), users=_names(visit))


@router.post("/groups/{name}")
def update_group(name: str, visit: Visitor) -> Response:
    visit.on_error(group_page, name)
    members = visit.typed.texts("members")
    gone = [member for member in visit.lake.groups.get(name).members if member not in members]
    visit.lake.groups.update(name, add=members, remove=gone)
    return visit.redirect("/groups", "Saved.")


@router.post("/groups/{name}/delete")
def delete_group(name: str, visit: Visitor) -> Response:
    visit.on_error(group_page, name)
    visit.lake.groups.delete(name, give_to=visit.typed.choice("give_to"))
    return visit.redirect("/groups", f"Deleted {name}.")


def _names(visit: Visit) -> list[str]:
    return [user.name for user in visit.lake.users.list()]
