import sqlite3
import subprocess
import sys
from contextlib import closing
from importlib import import_module
from pkgutil import walk_packages

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

import limno.workspace
from limno.errors import InvalidInput, InvalidState
from limno.workspace.session import Workspace
from limno.workspace.store import metadata
from limno.workspace.upgrade import applied_migrations


def test_migrations_build_the_declared_tables(workspace):
    for module in walk_packages(limno.workspace.__path__, "limno.workspace."):
        import_module(module.name)
    with workspace.store.connection() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def test_processes_may_create_and_write_a_workspace_at_once(private_home):
    script = "import limno, sys; lake = limno.connect(); [lake.users.create(f'{sys.argv[1]}{n}') for n in range(10)]"
    processes = [subprocess.Popen([sys.executable, "-c", script, name]) for name in "abc"]
    assert [process.wait() for process in processes] == [0, 0, 0]
    assert len(Workspace().as_admin().users.list()) == 31


def test_a_failed_block_changes_nothing(lake):
    def add_twice():
        with lake.workspace.store.writing():
            lake.users.create("ana")
            lake.users.create("ana")

    with pytest.raises(InvalidInput, match="already exists"):
        add_twice()
    assert [user.name for user in lake.users.list()] == ["admin"]


def test_a_newer_workspace_is_refused(workspace):
    workspace.store.write(sa.text("INSERT INTO applied_migrations VALUES ('m999_future', '2030-01-01 00:00:00')"))
    with pytest.raises(InvalidState, match="newer Limno"):
        Workspace()


def test_an_older_workspace_is_backed_up_and_upgraded(lake, private_home):
    lake.users.create("ana")
    store = lake.workspace.store
    store.write(sa.text("DROP TABLE tokens" if store.is_sqlite else "DROP TABLE tokens CASCADE"))
    store.write(applied_migrations.delete().filter_by(name="m002_tokens"))
    assert Workspace().as_admin().tokens.create("ana").user == "ana"
    for backup in (private_home / "backups").iterdir() if store.is_sqlite else ():
        with closing(sqlite3.connect(backup)) as copy:
            assert ("ana",) in copy.execute("SELECT name FROM principals").fetchall()
    assert (private_home / "backups").exists() == store.is_sqlite


def test_the_home_folder_is_private(private_home):
    private_home.mkdir(mode=0o755)
    Workspace()
    assert private_home.stat().st_mode & 0o777 == 0o700


def test_variables_override_the_settings_file(private_home, monkeypatch):
    private_home.mkdir()
    (private_home / "limno.toml").write_text('\ufeffworkers = 5\nsql_timeout = "9s"\n[smtp]\nhost = "mail"')
    monkeypatch.setenv("LIMNO_WORKERS", "7")
    settings = Workspace().settings
    assert (settings.workers, settings.sql_timeout, settings.host) == (7, "9s", None)


@pytest.mark.parametrize(
    ("content", "complaint"),
    [("wrokers = 1", "Did you mean 'workers'"), ("workers =", "not valid TOML"), ('database = "x"', "not a URL")],
)
def test_bad_settings_are_named(private_home, monkeypatch, content, complaint):
    monkeypatch.delenv("LIMNO_DATABASE", raising=False)
    private_home.mkdir()
    (private_home / "limno.toml").write_text(content)
    with pytest.raises(InvalidInput, match=complaint):
        Workspace()
