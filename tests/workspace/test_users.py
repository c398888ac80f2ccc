import pytest

from limno.errors import InvalidInput, InvalidState, NotFound, PermissionDenied, Unauthenticated
from tests.workspace.fixtures import user_with


def test_a_token_signs_in_until_revoked_and_is_never_stored(lake, workspace):
    lake.users.create("Ana@Example.com")
    token = lake.tokens.create("ana@example.com")
    ana = workspace.sign_in(token.secret)
    assert (ana.users.me().email, ana.users.me().is_admin) == ("Ana@Example.com", False)
    assert token.secret not in repr(token) + str([listed.model_dump() for listed in lake.tokens.list()])
    assert not any(token.secret.encode() in path.read_bytes() for path in workspace.home.glob("workspace.db*"))
    ana.tokens.revoke(token.id)
    for secret in (token.secret, lake.tokens.create(lifetime="0s").secret, "", None):
        with pytest.raises(Unauthenticated):
            workspace.sign_in(secret)


def test_users_see_and_revoke_only_their_own_tokens(lake):
    ana, others = user_with(lake, "ana"), lake.tokens.create()
    mine = ana.tokens.create()
    assert [token.id for token in ana.tokens.list()] == [mine.id]
    with pytest.raises(NotFound):
        ana.tokens.revoke(others.id)


@pytest.mark.parametrize(
    "action",
    [
        lambda lake: lake.users.create("bo"),
        lambda lake: lake.users.update("ana", admin=True),
        lambda lake: lake.users.delete("admin"),
        lambda lake: lake.groups.create("team"),
        lambda lake: lake.groups.update("admins", add=["ana"]),
        lambda lake: lake.groups.delete("users"),
        lambda lake: lake.tokens.create("admin"),
        lambda lake: lake.catalogs.add("mine"),
    ],
)
def test_only_admins_change_who_is_who(lake, action):
    with pytest.raises(PermissionDenied):
        action(user_with(lake, "ana"))


def test_the_last_admin_stays(lake):
    for action in (
        lambda: lake.users.update("admin", admin=False),
        lambda: lake.users.delete("admin"),
        lambda: lake.groups.update("admins", remove=["admin"]),
    ):
        with pytest.raises(InvalidState, match="no admin"):
            action()
    assert lake.groups.get("admins").members == ("admin",)


def test_deleting_a_user_hands_over_what_they_own(lake, workspace):
    ana = user_with(lake, "ana", ("CREATE_SCHEMA", "main"))
    ana.schemas.add("main.hers")
    token = ana.tokens.create()
    with pytest.raises(InvalidState, match="--give-to"):
        lake.users.delete("ana")
    lake.users.delete("ana", give_to="admins")
    assert lake.schemas.get("main.hers").owner == "admins"
    with pytest.raises(Unauthenticated):
        workspace.sign_in(token.secret)


def test_arguments_are_checked_from_annotations(lake):
    with pytest.raises(InvalidInput, match="name: Give text"):
        lake.users.create(5)
    with pytest.raises(InvalidInput, match="unexpected keyword argument 'boss'"):
        lake.users.create("ana", boss=True)
