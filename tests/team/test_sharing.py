"""What machines on one database must share, and what happens when they do not."""

import fcntl
import shutil
import socket
from datetime import timedelta

import pytest
import sqlalchemy as sa

from limno.errors import InvalidState, LimnoError
from limno.workspace import leases, peers
from limno.workspace.entries import entries
from limno.workspace.locks import locked_everywhere
from limno.workspace.session import Workspace
from limno.workspace.store import Store, now

pytestmark = pytest.mark.usefixtures("database")


@pytest.fixture
def other_server(workspace, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(leases, "this_process", lambda: "1@elsewhere")
        joining = peers.joined(workspace.store, workspace.home)
        joining.__enter__()
    yield
    joining.__exit__(None, None, None)


def join(workspace):
    with peers.joined(workspace.store, workspace.home):
        return sorted(file.name.partition("@")[2] for file in (workspace.home / "servers").iterdir())


def test_another_home_is_refused(workspace, tmp_path):
    shutil.copytree(workspace.home, tmp_path / "copy")
    with pytest.raises(InvalidState, match=f"belongs with the home folder {workspace.home}"):
        Workspace(tmp_path / "copy")
    (tmp_path / "link").symlink_to(workspace.home)
    assert Workspace(tmp_path / "link").as_admin().users.list()
    shutil.rmtree(workspace.home)  # as on a machine where it is not mounted
    with pytest.raises(InvalidState, match="Mount it at that path"):
        Workspace(workspace.home)


def test_a_forgotten_setting_starts_no_second_workspace(workspace, monkeypatch):
    monkeypatch.delenv("LIMNO_DATABASE")
    with pytest.raises(InvalidState, match="kept elsewhere"):
        Workspace()


def test_a_server_joins_only_on_the_same_files(workspace, other_server):
    assert "elsewhere" in join(workspace)
    shutil.rmtree(workspace.home / "servers")  # as in a copy from before the other started
    with pytest.raises(InvalidState, match="server 1@elsewhere uses this database, but does not share"):
        join(workspace)


def test_locks_that_hold_on_one_machine_only(workspace, other_server, monkeypatch):
    monkeypatch.setattr(fcntl, "flock", lambda *_: None)
    with pytest.raises(InvalidState, match="does not reach this machine"):
        join(workspace)
    store, path = workspace.store, workspace.home / "some.lock"
    with locked_everywhere(store, path), pytest.raises(BlockingIOError), locked_everywhere(store, path, wait=False):
        pass
    with locked_everywhere(store, path):
        pass


def test_a_server_that_was_just_killed_keeps_no_other_out(workspace):
    workspace.store.write(leases.leases.insert().values(name="server 1@dead", holder="1@dead", heard_at=now()))
    (workspace.home / "servers").mkdir()
    for name in ("1@dead", "1@long-dead"):
        (workspace.home / "servers" / name).touch()
    assert {"dead", "long-dead"}.intersection(join(workspace)) == {"dead"}


def test_a_wrong_clock_is_refused(workspace, monkeypatch):
    monkeypatch.setattr(peers, "now", lambda: now() + timedelta(minutes=3))
    with pytest.raises(InvalidState, match=r"1\d\d seconds off"):
        join(workspace)


def test_a_process_on_a_machine_of_the_same_name_lives_until_its_lease_ends():
    holder = f"{2**22 + 1}@{socket.gethostname()}/another-boot"
    assert not leases.is_dead(holder, now())
    assert leases.is_dead(holder, now() - leases.LEASE * 2)


def test_a_workspace_outlives_a_restart_of_the_database(lake, postgres):
    postgres.stop()
    try:
        with pytest.raises(LimnoError, match="The workspace database failed"):
            lake.users.create("ana")
    finally:
        postgres.start()
    assert lake.users.create("ana").name == "ana"


def test_a_failed_statement_never_passes_for_a_commit(lake, workspace):
    def carry_on():
        with workspace.store.writing():
            lake.users.create("ana")
            with pytest.raises(LimnoError):
                workspace.store.rows(sa.text("SELECT 1 / 0"))

    with pytest.raises(LimnoError, match="Nothing was changed"):
        carry_on()
    assert [user.name for user in lake.users.list()] == ["admin"]


def test_names_sort_and_odd_values_store_as_on_sqlite(lake, workspace):
    names = ["a-c", "a1", "a_b", "ab", "main", "é"]
    for name in set(names) - {"main"}:
        lake.catalogs.add(name)
    assert [catalog.name for catalog in lake.catalogs.list()] == names
    workspace.store.write(entries.update().values(comment="a\x00b", ignored=[float("nan")]))
    assert workspace.store.row(sa.select(entries.c.comment, entries.c.ignored)) == ("a\ufffdb", [None])


@pytest.mark.parametrize(
    "url", ["postgres://me:dummy@/x?host={0}", "postgresql://me:a@dummy@/x?host={0}", "mysql://me:dummy@/x"]
)
def test_no_error_shows_the_password(url, tmp_path):
    with pytest.raises(LimnoError, match="database") as failure:
        Store(url.format(tmp_path)).rows(sa.select(1))
    assert "dummy" not in str(failure.value)
