"""A PostgreSQL server of the test run's own, which listens only on a socket in its temporary folder."""

import os
import shutil
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

import pytest
import sqlalchemy as sa

from limno.workspace.store import Store
from limno.workspace.upgrade import upgrade
from tests.needs import need
from tests.server import eventually

_QUICK = ["-c", "fsync=off", "-c", "full_page_writes=off", "-c", "autovacuum=off", "-c", "max_connections=300"]


def program(name):
    """Debian keeps the server's programs off the PATH."""
    found = [*sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"), reverse=True), shutil.which(name)][0]
    need(found, "PostgreSQL is not installed")
    return found


class Postgres:
    def __init__(self, folder):
        self._folder = folder
        self._as = {"user": "nobody", "cwd": folder} if os.getuid() == 0 else {}  # it refuses to run as root
        if self._as:
            shutil.chown(folder, "nobody")
        # A language's collation, as most servers have, rather than byte order.
        locale = ["--encoding=UTF8", "--locale=C", "--locale-provider=icu", "--icu-locale=en-US"]
        command = [program("initdb"), "--no-sync", "--auth=trust", "--username=limno", *locale, f"{folder}/data"]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, **self._as)
        self._admin = sa.create_engine(self.url("postgres"), isolation_level="AUTOCOMMIT", poolclass=sa.NullPool)

    def url(self, name):
        return f"postgresql://limno@/{name}?host={self._folder}"

    def start(self):
        command = [program("postgres"), "-D", f"{self._folder}/data", "-k", self._folder, "-h", "", *_QUICK]
        self._process = subprocess.Popen(command, stderr=subprocess.DEVNULL, **self._as)
        eventually(lambda: subprocess.run([program("pg_isready"), "-q", "-h", self._folder]).returncode == 0)

    def stop(self):
        self._process.send_signal(signal.SIGINT)
        self._process.wait()

    def run(self, statement):
        with self._admin.connect() as connection:
            connection.exec_driver_sql(statement)

    @contextmanager
    def database(self, template="migrated"):
        """Give the URL of a new database: with a workspace's tables, or from "template0" with none."""
        name = f"limno_{uuid4().hex}"
        self.run(f"CREATE DATABASE {name} TEMPLATE {template}")
        try:
            yield self.url(name)
        finally:
            self.run(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture(scope="session")
def postgres():
    with TemporaryDirectory(prefix="limno-postgres-") as folder:
        server = Postgres(folder)
        server.start()
        try:
            server.run("CREATE DATABASE migrated")
            upgrade(store := Store(server.url("migrated")), Path(folder))
            store.close()
            yield server
        finally:
            server.stop()
