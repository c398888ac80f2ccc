"""A real Chromium. Import `chromium` and `browse` into a conftest.py."""

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

from limno.workspace import logins
from tests.needs import program

PHONE = {"width": 390, "height": 844}

_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
_PATIENCE_MS = 60_000


def launch(playwright):
    return playwright.chromium.launch(executable_path=program("chromium"), args=_FLAGS)


@pytest.fixture(scope="module")
def chromium():
    """For one module only: while Playwright runs, its event loop keeps other tests from starting their own."""
    expect.set_options(timeout=_PATIENCE_MS)
    with sync_playwright() as playwright:
        browser = launch(playwright)
        yield browser
        browser.close()


@pytest.fixture
def browse(chromium):
    """`browse(server)` is a page, signed in as the admin. `token` signs in another user, or with None nobody.

    Other keywords are those of Playwright's `new_context`. The test fails if a page logs an error, breaks the content
    security policy or asks another host for anything.
    """
    contexts, complaints = [], []

    def open_page(server, token=..., **options):
        context = chromium.new_context(base_url=server.url, **{"viewport": {"width": 1360, "height": 900}} | options)
        contexts.append(context)
        context.set_default_timeout(_PATIENCE_MS)
        context.on("console", note_message)
        context.on("weberror", lambda error: complaints.append(str(error.error)))
        context.on("request", lambda request: note_request(request, server))
        context.on("response", lambda reply: reply.status >= 500 and complaints.append(f"{reply.status} {reply.url}"))
        if token:
            secret = logins.start_with_token(server.workspace.store, server.token if token is ... else token)
            name = f"limno_login_{server.url.rpartition(':')[2]}"
            context.add_cookies([{"name": name, "value": secret, "url": server.url}])
        return context.new_page()

    def note_message(message):
        # Chromium logs the status of a form that was rightly refused.
        is_refusal = "responded with a status of 4" in message.text and "/static/" not in message.location["url"]
        if message.type == "error" and not is_refusal:
            complaints.append(message.text)

    def note_request(request, server):
        if not request.url.startswith((f"{server.url}/", "data:", "blob:")):
            complaints.append(f"asked for {request.url}")

    yield open_page
    for context in contexts:
        context.close()
    assert not complaints


def serious_violations(page):
    """Return what axe-core finds serious or critical on the page."""
    violations = Axe().run(page).response["violations"]
    return [
        (violation["id"], node["html"][:200])
        for violation in violations
        if violation["impact"] in ("serious", "critical")
        for node in violation["nodes"]
    ]


def overflows(page):
    """Tell whether the page scrolls sideways."""
    return page.evaluate("document.documentElement.scrollWidth > document.documentElement.clientWidth")
