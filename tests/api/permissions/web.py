import re
from urllib.parse import urlencode

import httpx

from tests.api.permissions import Case


def form(**fields):
    return {"content": urlencode(fields, doseq=True), "headers": {"Content-Type": "application/x-www-form-urlencoded"}}


def from_login_page(world):
    """The login form as a browser sends it, with the cookie and the proof that its page gave."""
    page = httpx.get(f"{world.server.url}/login", trust_env=False, timeout=120)
    sent = form(csrf=re.search(r'name="csrf" content="(\w+)"', page.text)[1], token=world.tokens["stranger"])
    sent["headers"]["Cookie"] = page.headers["set-cookie"].partition(";")[0]
    return sent


CASES = [
    Case("GET /static/{name}", "nobody", lambda world: {"name": "base.css"}),
    Case("GET /login", "nobody"),
    Case("POST /login", "nobody", from_login_page),
    Case("POST /logout", "nobody", from_login_page),
    Case("GET /", "stranger"),
]
