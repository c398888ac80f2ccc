"""`pytest -p tests.on_postgres` gives each test a PostgreSQL database in place of SQLite.

Leave out the tests that start a server: `tests.server` gives it none of this environment.
"""

import pytest

from tests.postgres import postgres  # noqa: F401


@pytest.fixture(autouse=True)
def database(postgres, private_home, monkeypatch):  # noqa: F811
    with postgres.database() as url:
        monkeypatch.setenv("LIMNO_DATABASE", url)
        yield url
