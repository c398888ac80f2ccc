import re

import httpx
import pytest
from playwright.sync_api import expect

from limno.workspace import logins
from tests.server import unique


@pytest.fixture
def client(server):
    with httpx.Client(base_url=server.url, trust_env=False, timeout=120) as browser:
        yield browser


def csrf_of(reply):
    return re.search(r'name="csrf" content="(\w+)"', reply.text)[1]


def sign_in(client, token, **params):
    return client.post("/login", data={"csrf": csrf_of(client.get("/login")), "token": token}, params=params)


def test_a_token_signs_in_and_leads_to_the_page_that_was_asked_for(server, browse):
    page = browse(server, token=None)
    page.goto("/?show=all")
    page.get_by_label("Token").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("wrong, expired or revoked")
    page.keyboard.type(server.token)
    page.keyboard.press("Enter")
    expect(page).to_have_url(f"{server.url}/?show=all")
    assert page.evaluate("document.cookie") == ""
    page.locator(".account summary").click()
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_role("status")).to_contain_text("signed out")
    page.goto("/")
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()


def test_a_link_works_once(server, client):
    link = logins.new_link(server.workspace.store)
    assert client.get(link).headers["location"] == "/"
    assert client.get("/").status_code == 200
    assert client.get(link).headers["location"] == "/"
    client.cookies.clear()
    again = client.get(link)
    assert (again.status_code, "has been used" in again.text) == (401, True)
    assert client.get("/").status_code == 303


def test_an_old_link_is_refused_and_a_code_is_no_cookie(server, client, monkeypatch):
    code = logins.new_link(server.workspace.store).partition("=")[2]
    assert logins.user_with(server.workspace.store, code) is None
    monkeypatch.setattr(logins, "LINK_LASTS", -logins.LINK_LASTS)
    assert client.get(logins.new_link(server.workspace.store)).status_code == 401


def test_revoking_a_token_signs_its_browsers_out(server, client):
    token = server.lake.tokens.create(server.lake.users.create(unique("user")).name)
    sign_in(client, token.secret)
    assert client.get("/").status_code == 200
    server.lake.tokens.revoke(token.id)
    assert client.get("/").status_code == 303


def test_a_form_from_elsewhere_is_refused(server, client):
    before = csrf_of(client.get("/login"))
    assert client.post("/login", data={"token": server.token}).status_code == 403
    sign_in(client, server.token)
    csrf = csrf_of(client.get("/"))
    for form, headers in [({}, {}), ({"csrf": before}, {}), ({"csrf": csrf}, {"Sec-Fetch-Site": "same-site"})]:
        assert client.post("/logout", data=form, headers=headers).status_code == 403
    cookies = dict(client.cookies)
    assert client.post("/logout", data={"csrf": csrf}).status_code == 303
    client.cookies.update(cookies)
    assert client.get("/").status_code == 303


@pytest.mark.parametrize("elsewhere", ["//example.com", "/\\example.com", "https://example.com", "/\t/example.com"])
def test_signing_in_never_leads_off_the_site(server, client, elsewhere):
    assert sign_in(client, server.token, next=elsewhere).headers["location"] == "/"


def test_pages_allow_only_their_own_scripts(server):
    policy = server.request("GET", "/").headers["content-security-policy"]
    assert "script-src 'self';" in policy
    assert "unsafe" not in policy
