"""A real `limno serve` process on a free loopback port. Import the `server` fixture into a conftest.py."""

import os
import re
import subprocess
import sys
import time
from itertools import count
from pathlib import Path

import httpx
import pytest

from limno.workspace.session import Workspace

_numbers = count(1)


def eventually(look, seconds=120):
    """Return the first true answer of `look`."""
    deadline = time.monotonic() + seconds
    while not (answer := look()):
        assert time.monotonic() < deadline, f"nothing came in {seconds} s"
        time.sleep(0.05)
    return answer


def unique(prefix):
    """A name that no other test on a shared server has used."""
    return f"{prefix}{next(_numbers)}"


class Server:
    """`settings` are LIMNO_* variables, as `sql_timeout="2s"`. `lake` is the admin's session on the same database."""

    def __init__(self, home, **settings):
        self.home = home
        self.workspace = Workspace(home)
        self.lake = self.workspace.as_admin()
        self.token = self.lake.tokens.create().secret
        self.log = home / "server.log"
        self._settings = {"home": home, "workers": 1} | settings

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        self.workspace.store.close()

    def start(self):
        environment = {name: value for name, value in os.environ.items() if not name.startswith("LIMNO_")}
        environment |= {f"LIMNO_{name.upper()}": str(value) for name, value in self._settings.items()}
        command = [Path(sys.executable).with_name("limno"), "serve", "--port", "0"]
        with self.log.open("w") as log:
            self.process = subprocess.Popen(command, env=environment, stdout=log, stderr=log)
        self.url = eventually(self._address)
        self.http = httpx.Client(base_url=self.url, timeout=120, trust_env=False)

    def stop(self, kill=False):
        self.http.close()
        self.process.kill() if kill else self.process.terminate()
        return self.process.wait(60)

    def request(self, method, path, json=None, *, token=..., headers=(), **options):
        """Call as the admin, or with another token, or with None as nobody."""
        token = self.token if token is ... else token
        headers = dict(headers) | ({"Authorization": f"Bearer {token}"} if token else {})
        return self.http.request(method, path, json=json, headers=headers, **options)

    def sdk(self, token=None):
        from databricks.sdk import WorkspaceClient

        return WorkspaceClient(host=self.url, token=token or self.token, auth_type="pat")

    def user(self, name, *grants):
        """Add a user who holds these ("USE_SCHEMA,SELECT", on) grants, and return their token."""
        self.lake.users.create(name)
        for privileges, on in grants:
            self.lake.grants.grant(privileges.split(","), on, name)
        return self.lake.tokens.create(name).secret

    def _address(self):
        assert self.process.poll() is None, self.log.read_text()
        found = re.search(r" at (http://\S+)\n", self.log.read_text())
        return found and found[1]


_shared = []


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """One server for every test of this process, whichever folder imports it: keep to names from `unique`."""
    if _shared:
        yield _shared[0]
        return
    with Server(tmp_path_factory.mktemp("server") / "limno") as running:
        _shared.append(running)
        yield running
    assert "Traceback" not in running.log.read_text(), running.log.read_text()
