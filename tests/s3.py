"""An S3 server on loopback. Import the `s3` fixture into a conftest.py, or use `with running() as s3:`."""

import os
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

import httpx
import pytest

# Keeps every client's own search for credentials on this machine.
NO_LOOKUPS = {
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_CONFIG_FILE": os.devnull,
    "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
}


@dataclass(frozen=True)
class S3:
    endpoint: str

    @property
    def options(self):
        """Storage options, which also work as environment variables."""
        return {
            "AWS_ENDPOINT_URL": self.endpoint,
            "AWS_ALLOW_HTTP": "true",
            "AWS_REGION": "us-east-1",
            "AWS_ACCESS_KEY_ID": "dummy-key-id",
            "AWS_SECRET_ACCESS_KEY": "dummy-secret",
        }

    @property
    def environment(self):
        return self.options | NO_LOOKUPS

    def bucket(self):
        """Make an empty bucket, and return its URI."""
        name = f"b{uuid4().hex[:12]}"
        httpx.put(f"{self.endpoint}/{name}", trust_env=False, verify=False, timeout=120).raise_for_status()
        return f"s3://{name}"

    def upload(self, folder, uri):
        """Copy a folder's files to a URI, and return that."""
        from limno.lake import storage
        from limno.lake.source import Location

        for file in sorted(path for path in Path(folder).rglob("*") if path.is_file()):
            target = storage.child(Location(uri, self.options), file.relative_to(folder).as_posix())
            with storage.creating(target) as stream:
                stream.write(file.read_bytes())
        return uri


@contextmanager
def listening(module, *arguments):
    """Run a module that prints its port, and give its address. It has its own process: deltalake may hold the GIL."""
    command, root = [sys.executable, "-m", module, *arguments], Path(__file__).parents[1]
    with subprocess.Popen(command, cwd=root, env=os.environ | NO_LOOKUPS, stdout=subprocess.PIPE) as process:
        try:
            yield f"http://127.0.0.1:{int(process.stdout.readline())}"
        finally:
            process.kill()


@contextmanager
def running():
    with listening("tests.s3") as endpoint:
        yield S3(endpoint)


_shared = []


@pytest.fixture(scope="session")
def s3_server():
    if _shared:
        yield _shared[0]
        return
    with running() as server:
        _shared.append(server)
        yield server


@pytest.fixture
def s3(s3_server, monkeypatch):
    """One server for every test of this process. The environment points at it, with keys that are not the options'."""
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    for name, value in (s3_server.environment | {"AWS_ACCESS_KEY_ID": "dummy-from-environment"}).items():
        monkeypatch.setenv(name, value)
    return s3_server


if __name__ == "__main__":
    import logging

    from moto.moto_server.werkzeug_app import create_backend_app
    from werkzeug.serving import make_server

    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = make_server("127.0.0.1", 0, create_backend_app("s3"), threaded=True)
    print(server.port, flush=True)
    server.serve_forever()
